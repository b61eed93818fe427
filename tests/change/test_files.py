"""Roles, inert edits and changed statements."""

import pytest

from couldfail.change import settings
from couldfail.change.roles import is_auxiliary, role_of
from couldfail.core.config import Config
from couldfail.languages import language_of
from couldfail.languages.compare import compare
from couldfail.languages.python import source

PYTHON = language_of("a.py")


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        (
            "source",
            "src/a.py templates/a.html schema.sql uv.lock requirements.txt src/prompts/a.md contest.py",
        ),
        ("test", "tests/test_a.py tests/helpers.py pkg/test_a.py pkg/a_test.py"),
        (
            "config",
            "conftest.py tests/conftest.py pytest.ini pyproject.toml Makefile .github/workflows/ci.yml",
        ),
        ("baseline", "tests/data/a.json tests/__snapshots__/a.ambr tests/expected.md"),
        (
            "doc",
            "README.md docs/guide.rst LICENSE CHANGELOG.md notes.md .gitignore releasenotes/notes/a.yaml",
        ),
    ],
)
def test_path_tells_the_role(role, paths):
    assert {path: role_of(path, [], (), Config()) for path in paths.split()} == dict.fromkeys(
        paths.split(), role
    )


def test_configuration_overrides_the_role():
    config = Config(tests=("qa/",), source=("tests/lib/**",), docs=("*.txt",))
    roles = [role_of(path, [], (), config) for path in ("qa/a.py", "tests/lib/a.py", "a.txt")]
    assert roles == ["test", "source", "doc"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"x = f(1,2)\n", b"x = f(\n    1,\n    2,\n)\n"),
        (b"x = 'a'\n", b'# why\nx = "a"  # so\n'),
        (b"x = 1\ny = '''\n'''\n", b"x = 1\r\ny = '''\r\n'''\r\n"),
        (b"x = 1\n", b"\xef\xbb\xbfx = 1"),
        ("x = 'é'\n".encode(), "# coding: latin-1\nx = 'é'\n".encode("latin-1")),
    ],
)
def test_layout_comments_and_encoding_are_inert(old, new):
    assert PYTHON.same_meaning(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"x = 1\n", b"x = 1.0\n"),
        (b"x = 1\n", b"x = True\n"),
        (b"if a:\n    b()\nc()\n", b"if a:\n    b()\n    c()\n"),
        (b"@dataclass\nclass A:\n    x: int\n", b"@dataclass\nclass A:\n    x: ClassVar[int]\n"),
        (b"'''\n>>> 1\n1\n'''\n", b"'''\n>>> 1\n2\n'''\n"),
        (b"import a\nimport b\n", b"import b\nimport a\n"),
        (b"x = (\n", b"x = ( \n"),
    ],
)
def test_edit_that_could_matter_is_not_inert(old, new):
    assert not PYTHON.same_meaning(old, new)


@pytest.mark.parametrize(
    "data",
    [
        "# © André\n# coding: latin-1\nx = 'é' + y\n".encode("latin-1"),
        "# -*- coding: cp1252 -*- €\nx = '€' + y\n".encode("cp1252"),
        "# coding: shift_jis\nx = '表' + y\n".encode("shift_jis"),
        "\ufeffx = '日本' + y\r\n".encode(),
        b"# one\r# two\r# coding: nonsense\rx = 1 + y\r",
        "\x0c\nx = '\u2028\x85' + y\n".encode(),
    ],
)
def test_edit_leaves_every_other_byte_alone(data):
    parsed = source.parse(data)
    start, end = parsed.span(parsed.tree.body[-1].value.right)
    assert parsed.encode(parsed.replace([(start, end, "z")])) == data.replace(b"+ y", b"+ z")


@pytest.mark.parametrize(
    "data", [b"def f(:\n", b"x = '\xe9'\n", b"x\0", b"# coding: no\n", "x".encode("utf-16")]
)
def test_source_that_python_refuses_is_a_syntax_fault(data):
    assert PYTHON.syntax_fault(data).line >= 1


def test_changed_lines_map_to_whole_statements_and_moves_do_not_count():
    old = "def f(a):\n    b = g(\n        a,\n    )\n    return b\ndef h():\n    return 1\n"
    new = "def h():\n    return 1\ndef f(a):\n    # why\n    b = g(\n        a + 1,\n    )\n    return b\n"
    edits = compare(PYTHON.outline(old.encode()), PYTHON.outline(new.encode()), [])
    assert [statement.line for statement in edits.statements if statement.function] == [5]
    assert [function.name for function in edits.functions] == ["f"]


@pytest.mark.parametrize(
    ("path", "old", "new", "is_same"),
    [
        ("a.py", "def f(s):\n a = g()\n h(a)", "def f(_s: Any):\n both = g()\n h(both)", True),
        ("a.py", "def f():\n for a in g(): h(a.a)", "def f():\n for b in g(): h(b.a)", True),
        ("a.py", "def f():\n for a in g(): h(a.a)", "def f():\n for b in g(): h(b.b)", False),
        ("a.py", "def f():\n a = g()\n h(a)", "def f():\n b = g()\n h(a)", False),
        ("a.py", "def f():\n a, b = g()\n h(a - b)", "def f():\n b, a = g()\n h(a - b)", False),
        ("a.py", "def f():\n a = g()\n h(locals())", "def f():\n b = g()\n h(locals())", False),
        ("a.py", "def f():\n a = g()\n h(a, b)", "def f():\n b = g()\n h(b, b)", False),
        ("a.py", "def f(a):\n h(a)", "def f(b):\n h(b)", False),
        ("a.py", "@route\ndef f(a):\n h()", "@route\ndef f(_a):\n h()", False),
        ("a.ts", "function f(e) { const a = g(e); h(a) }", "function f(v: V) { const b = g(v); h(b) }", True),
        ("a.js", "function f(e) { h(`${e}`) }", "function f(v) { h(`${v}`) }", True),
        ("a.js", "function f(e) { h(`a ${e}`) }", "function f(v) { h(`a${v}`) }", False),
        ("a.js", "function f(a) { return { a } }", "function f(b) { return { b } }", False),
        ("a.js", "function f(a) { return { a } }", "function f(b) { return { a } }", False),
        ("a.js", "function f(a, b) { return a - b }", "function f(b, a) { return a - b }", False),
        (
            "a.ts",
            "class A { constructor(private a) { h() } }",
            "class A { constructor(private b) { h() } }",
            False,
        ),
    ],
)
def test_a_function_whose_own_variables_are_renamed_is_unchanged(path, old, new, is_same):
    language = language_of(path)
    edits = compare(language.outline(old.encode()), language.outline(new.encode()), [])
    assert (not edits.functions) == is_same


def test_samples_lie_at_the_top_of_a_package():
    paths = [
        "examples/a.py",
        "ui/example/src/a.ts",
        "ui/src/example/a.ts",
        "src/com/example/A.java",
        "ui/a.ts",
    ]
    assert [path for path in paths if is_auxiliary(path, {"ui/package.json": b"{}"}.get)] == paths[:2]


def test_function_moved_to_another_file_has_no_changed_statement(project, read_change):
    moved = "def f(a):\n    return a + 1\n"
    project.commit({"a.py": f"A = 1\n{moved}", "b.py": "B = 1\n"})
    project.write({"a.py": "A = 1\n", "b.py": f"B = 1\n{moved}"})
    assert not any(edits.functions for edits in read_change().edits.values())


def test_test_moved_out_of_its_role_is_a_deletion_and_an_addition(project, read_change):
    test = "def test_a():\n    assert f()\n"
    project.commit({"tests/test_a.py": test}).write({"tests/test_a.py": None, "docs/old.txt": test})
    assert {(file.status, file.role) for file in read_change().files} == {
        ("deleted", "test"),
        ("added", "doc"),
    }


def test_settings_are_compared_by_section():
    old = b"[tool.ruff]\na = 1\n[tool.pytest.ini_options]\nb = 1\n"
    assert settings.changed_sections("pyproject.toml", old, old.replace(b"b = 1", b"b=2")) == {"pytest"}
    assert settings.changed_sections("tox.ini", b"[a]\nb=1\n", b"# why\r\n[a]\r\nb = 1\r\n") == set()
    assert settings.changed_sections("pyproject.toml", old, b"[") is None


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("tox.ini", "[DEFAULT]\na = 1\n", "[DEFAULT]\na = 2\n"),
        ("tox.ini", "[testenv]\ncommands = a\n", "[testenv]\nCommands = a\n"),
        ("setup.cfg", "[tool:pytest]\na = 1\n[pytest]\n", "[tool:pytest]\na = 2\n[pytest]\n"),
        ("pyproject.toml", "[project]\na = 1\n[tool.project]\n", "[project]\na = 2\n[tool.project]\n"),
        ("pyproject.toml", "[tool.pytest]\na = 1\n", "[pytest]\na = 1\n"),
        ("setup.cfg", "[tool:pytest]\na = 1\n", "[pytest]\na = 1\n"),
    ],
)
def test_no_edit_of_a_setting_hides_behind_a_sections_name(path, old, new):
    assert settings.changed_sections(path, old.encode(), new.encode())


def test_file_that_cannot_be_measured_is_listed_as_unchecked(project):
    project.commit({"a.py": "x = 1\n"}).write(
        {"a.py": "x = 2\n", "query.sql": "select 1", "page.html": "<p>"}
    )
    assert project.check("--static")["unchecked"] == ["page.html", "query.sql"]
    assert "page.html" in project.couldfail("check", "--static").stdout


def test_the_routes_of_a_svelte_library_are_samples():
    library, app = ({"package.json": script}.get for script in (b"svelte-package", b"vite build"))
    assert is_auxiliary("src/routes/+page.svelte", library)
    assert not is_auxiliary("src/routes/+page.svelte", app) and not is_auxiliary("src/lib/a.ts", library)
