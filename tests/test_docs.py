"""The docs are held against the code."""

import re
import tomllib
from pathlib import Path

import click
import pytest
import yaml

from couldfail.agents.rules import store, team_file
from couldfail.core import config
from couldfail.core.config import Config
from couldfail.engine.done import lint, reading
from couldfail.reports import explanations
from tests.documents import PAGES, ROOT, blocks, commands, spans
from tests.support import every_command

SOURCE = ROOT / "src" / "couldfail"


def test_the_rules_page_is_up_to_date():
    assert (ROOT / "docs" / "rules.md").read_text() == explanations.manual(), "run `make docs`"


def test_every_rule_is_explained():
    code = "\n".join(file.read_text() for file in SOURCE.rglob("*.py"))
    assert set(re.findall(r'(?:\brule=|RULE = )"([a-z-]+)"', code)) <= set(explanations.rules())
    assert [rule for rule in explanations.rules() if f'"{rule}"' not in code] == []


def test_explain_prints_a_rule_and_suggests_one_for_a_typo(project):
    assert "deselected" in project.couldfail("explain", "test-silenced").stdout
    typo = project.couldfail("explain", "test-silence")
    assert (typo.returncode, "did you mean 'test-silenced'" in typo.stderr) == (2, True)


def test_the_map_names_every_part_and_no_other():
    page = (ROOT / "docs" / "architecture.md").read_text()
    mapped = {
        name
        for row in re.findall(r"(?m)^\| (`.*?) \|", page)
        for name in re.findall(r"`(\w+)(?:/|\.py)`", row)
    }
    assert mapped == {part.stem for part in SOURCE.iterdir() if not part.name.startswith(("__", "py."))}


def contract(name):
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    return next(each for each in contracts if each["name"] == name)


def test_the_map_has_the_order_of_the_import_contracts():
    page = (ROOT / "docs" / "architecture.md").read_text()
    rows = [" | ".join(re.findall(r"`(\w+)/`", row)) for row in re.findall(r"(?m)^\| (`.*?) \|", page)]
    assert ["__main__", *rows] == contract("The parts import downwards")["layers"]
    inner = re.findall(r"(?m)^\| ([a-z]+) \|[^|]+\| ([a-z]*) ?\|", page)
    assert [left for left, _ in inner] == contract("The parts of the engine import downwards")["layers"]
    assert [right for _, right in inner if right] == contract("The parts of agents import downwards")[
        "layers"
    ]


def test_every_configuration_key_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text()
    assert [key for key in Config.__struct_fields__ if f"`{key}`" not in page] == []


def test_links_between_the_docs_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\(([^):#]+)[#)]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def fault(words):
    """Why the command line would refuse these words. A file need not exist, and CAPITALS stand for a value."""
    known = every_command()
    path = next(tuple(words[:n]) for n in (2, 1, 0) if tuple(words[:n]) in known)
    command = known[path]
    context = click.Context(command, **command.context_settings)
    try:
        values, rest, _ = command.make_parser(context).parse_args(words[len(path) :])
        for parameter in (each for each in command.params if not isinstance(each.type, click.Path)):
            given = values.get(parameter.name)
            for value in given if isinstance(given, list | tuple) else [given]:
                if isinstance(value, str) and not value.isupper():
                    parameter.type.convert(value, parameter, context)
    except click.UsageError as error:
        return error.format_message()
    return f"unexpected {rest[0]}" if rest else None


@pytest.mark.parametrize(
    "line", ["chek", "done prove", "check --fast", "check a.py", "check --stage last", "log --last"]
)
def test_a_wrong_command_in_the_docs_would_be_seen(line):
    assert fault(line.split())


def test_every_command_in_the_docs_parses():
    found = [(name, words) for name in PAGES for words in commands(name)]
    assert len(found) > 50
    assert [(name, words, why) for name, words in found if (why := fault(words))] == []


def test_every_flag_in_the_docs_exists():
    ours = {
        flag
        for each in every_command().values()
        for option in each.params
        for flag in (*option.opts, *option.secondary_opts)
    }
    starts = ("--", *(f"{words[0]} " for words in every_command() if words))
    named = {
        flag
        for name in PAGES.keys() - {"rules.md", "measurements.md"}  # these are about other programs' flags
        for span in spans(name)
        for flag in re.findall(r"--[a-z-]+", span if span.startswith(starts) else "")
    }
    assert named - ours == {"--keepdb", "--reuse-db", "--parallel"}  # Django's


@pytest.mark.parametrize(
    ("name", "number"), [(name, n) for name in PAGES for n in range(len(blocks(name, "toml")))]
)
def test_every_example_file_loads(name, number, tmp_path):
    text = blocks(name, "toml")[number]
    if "[[criterion]]" in text:
        definition, problems = reading.read("done.toml", text.encode())
        assert [*problems, *lint.problems(definition, Path("/project"), {}.get)] == []
    elif "[[instruction]]" in text:
        assert team_file.parse(text.encode()).rule
    elif name == "learning.md":
        (tmp_path / "rule.toml").write_text(text)
        assert store.load(tmp_path / "rule.toml").directive
    else:
        assert config.load({"couldfail.toml": text.encode()}.get, name) != Config()


def test_the_examples_for_ci_name_real_inputs_and_hooks():
    [step], hooks = map(yaml.safe_load, blocks("ci.md", "yaml"))
    assert step["with"].keys() <= yaml.safe_load((ROOT / "action.yml").read_text())["inputs"].keys()
    shipped = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert [hook["id"] for hook in hooks["repos"][0]["hooks"]] == [hook["id"] for hook in shipped]


@pytest.mark.parametrize("name", PAGES)
def test_no_page_holds_a_merge_conflict(name):
    assert not re.search(r"(?m)^(<{7}|>{7}) ", PAGES[name])
