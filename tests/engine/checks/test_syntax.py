import pytest

from couldfail.core.config import Config
from couldfail.engine.checks import syntax
from couldfail.engine.checks.base import CheckContext
from tests.reading import MemoryChange


def faults(path, old, new):
    change = MemoryChange({path: old} if old else {}, {path: new})
    return [finding.line for finding in syntax.check(CheckContext(change, Config(), None)).findings]


@pytest.mark.parametrize("is_new", [False, True], ids=["edited", "added"])
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("export.py", """return f'{{"name": "{name}"}}'"""),
        ("email_templates.py", "return name"),
        ("templates/render.py", 'return """\n{% if a %}{{ name }}{% endif %}\n"""'),
        ("a.py", "return '${name}'  # or {{ name }}"),
    ],
)
def test_code_that_only_speaks_of_templates_must_parse(path, body, is_new):
    old = None if is_new else f"def row(name):\n    {body}\n"
    assert faults(path, old, f"def row(name, age)\n    {body}\n") == [1]


@pytest.mark.parametrize("old", [None, "x = 1\n"], ids=["added", "edited"])
@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("{{cookiecutter.name}}/app.py", "x = [[ a b ]]"),
        ("app.py", "from {{ cookiecutter.name }} import x"),
        ("app.py", "{%- if a %}\nx = (1,\n{%- else %}\nx = (2,\n{%- endif %}\n)"),
        ("app.py", "{# a remark #}\nx = 1"),
        ("hooks/post_gen_project.py", 'x = "{{ cookiecutter["name"] }}"'),
        ("script.py", "revision = ${repr(up_revision)}"),
        ("app.py", "import <%= name %>"),
        ("templates/app.py", "class $Name: pass"),
        ("skeleton/app.py", "def {name}(): pass"),
    ],
)
def test_a_template_need_not_parse(path, text, old):
    assert faults(path, old, text) == []


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text",
    [
        "type Cents = int",
        "type Pair[T: (int, str) = int] = tuple[T, T]",
        "async def first[\n    T, *Ts\n](items: list[T]): ...",
        "class Box[T](Base): ...",
        "try: f()\nexcept KeyError, json.JSONDecodeError: pass",
        'page = t"<p>{name!r}</p>"',
        'text = f"é {row["name"]} {f"{row}"} {"\\n".join(row) +\n  tail}"',
    ],
)
def test_newer_syntax_is_read_without_the_projects_python(text, end):
    assert faults("a.py", None, f"{text}\n".replace("\n", end)) == []
    broken = f"{text}\ndef f(:\n".replace("\n", end)
    assert faults("a.py", None, broken) == [broken.count("\n")]
