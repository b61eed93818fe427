from pathlib import Path

import pytest

from couldfail.engine.done import lint, owners, reading
from couldfail.engine.done.implements import may_change
from tests.engine.done.support import criterion

GOOD = criterion('"pytest -q"')


def problems(text, path="done.toml", files=None):
    definition, found = reading.read(path, text.encode())
    return [*found, *lint.problems(definition, Path("/project"), (files or {}).get)]


@pytest.mark.parametrize("key", ["claim", "check", "failure", "evidence", "owner"])
def test_a_missing_part_is_an_error_at_its_criterion(key):
    second = "\n".join(
        line for line in criterion('"make test"', "second").splitlines() if not line.startswith(key)
    )
    [problem] = problems(GOOD + second)
    assert (problem.line, problem.is_error, f"lacks `{key}`" in problem.message) == (9, True, True)


def test_codeowners_stands_in_for_an_owner():
    assert not problems(GOOD.replace('owner = "@team"', ""), files={"CODEOWNERS": b"* @all\n"})
    read = {".github/CODEOWNERS": b"* @all\n/tests/ @qa @lead # why\ndocs/* @docs\n"}.get
    assert [owners.of(path, read) for path in ("tests/a/b.py", "docs/a.md", "docs/a/b.md")] == [
        ["@qa", "@lead"],
        ["@docs"],
        ["@all"],
    ]


@pytest.mark.parametrize(
    "command",
    ["true", ":", "exit 0", "echo ok", "pytest || true", "./check.sh 2>&1 | head", "pytest; echo done", "test 1 = 1",
     "pytest | tee log", "python -c pass", "bash -c 'pytest | tail'", "make test &"],
)  # fmt: skip
def test_a_check_that_cannot_fail_is_an_error_at_its_line(command):
    [problem] = problems(criterion(f'"{command}"'))
    assert (problem.line, problem.is_error) == (8, True)


@pytest.mark.parametrize(
    "command",
    ["set -o pipefail; pytest | tail", "./app | grep -q hello", "test -f out.txt", "! grep -r TODO src",
     "rm -f out; ./build.sh && diff out expected", "pytest || exit 1", "[ $(./app) = 3 ]"],
)  # fmt: skip
def test_a_check_that_can_fail_passes(command):
    assert not problems(criterion(f'"{command}"'))


def test_a_screenshot_offered_for_behaviour_is_a_warning():
    text = GOOD.replace("It works", "Clicking Save stores the note").replace("the log", "a screenshot")
    assert [(problem.line, problem.is_error) for problem in problems(text)] == [(5, False)]
    assert not problems(text.replace("Clicking Save stores the note", "The header looks like the mock-up"))


def test_a_click_with_nothing_expected_of_it_is_an_error():
    [problem] = problems(criterion('{ start = "app", browser = [{ do = "click", role = "button" }] }'))
    assert "does nothing" in problem.message


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (GOOD + "gaurd = true", 9, "did you mean 'guard'"),
        (GOOD + 'guard = "yes"', 9, "Expected `bool`"),
        (GOOD + "oops", 9, "not valid TOML"),
        (GOOD + GOOD, 10, "two criteria"),
        ("version = 2\n" + GOOD, 1, "version = 2"),
        ("", 1, "no criterion"),
        (criterion('{ start = "a", browser = [{ do = "tap", role = "link" }] }'), 8, "use goto"),
    ],
)
def test_a_fault_is_named_with_its_line(text, line, words):
    [problem] = problems(text)
    assert (problem.line, words in problem.message) == (line, True)


def test_a_markdown_block_keeps_the_files_lines_and_quoted_blocks_are_not_read():
    text = f"# Ticket\n````md\n```done\nrubbish\n```\n````\n```done\n{criterion(chr(34) + 'true' + chr(34))}```\n"
    assert [problem.line for problem in problems(text, "ticket.md")] == [15]


def test_init_scaffolds_what_lint_rejects_until_it_is_filled_in(project):
    project.commit({"TICKET.md": "# Ticket\n"})
    for file in ("done.toml", "TICKET.md"):
        assert project.couldfail("done", "init", file).returncode == 0
        done = project.couldfail("done", "lint", file)
        assert (done.returncode, done.stdout.count("placeholder"), done.stdout.startswith(f"{file}:")) == (
            1,
            5,
            True,
        )
        assert project.couldfail("done", "init", file).returncode == 2
    assert project.write({"done.toml": GOOD}).couldfail("done", "lint").returncode == 0


@pytest.mark.parametrize(
    "written",
    ["./t/a.py::b", "t/a.py::b\xa0", " t/a.py :: b", "t\\\\a.py::b", "t//a.py::b\u200b", "\u202ft/./a.py::b"],
)
def test_a_tests_name_is_read_however_it_was_pasted_and_keeps_its_digest(written):
    plain, pasted = (
        reading.require(
            "done.toml", criterion(f'{{tests = "{name}"}}', more=f'may_change = "{name}"').encode()
        )
        for name in ("t/a.py::b", written)
    )
    [first], [second] = plain.criteria, pasted.criteria
    assert (second.check.test_names, may_change(second, "t/a.py::b[1]")) == (["t/a.py::b"], True)
    assert second.digest != first.digest  # it is of the text as written, as stored approvals have it


@pytest.mark.parametrize("name", ["/home/dev/a.py::b", "../a.py", "C:/a.py", "::b", "~/a.py"])
def test_a_test_outside_the_repository_is_an_error(name):
    [problem] = problems(criterion(f'{{tests = "{name}"}}'))
    assert (problem.is_error, "from the top of the repository" in problem.message) == (True, True)
