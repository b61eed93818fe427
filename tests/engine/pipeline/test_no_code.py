"""Docs and inert edits pass only with a green suite, or with none that can run."""

import pytest

BOT = {
    "README.md": "A bot\n",
    "prompt.md": "Hello {name}\n",
    "bot.py": "# Licence: MIT\ndef greet(name):\n    return open('prompt.md').read().format(name=name)\n",
    "test_bot.py": "import bot\ndef test_greets():\n    assert 'Ada' in bot.greet('Ada')\n",
}


def test_a_doc_is_no_code_only_while_the_suite_is_green(project):
    report = project.commit(BOT).write({"README.md": "A kind bot\n"}).check()
    assert (report.verdict, report.exit_code, report.outcomes) == ("no_code", 0, {"passed": 1})
    assert report.check("mutants")["status"] == "skipped"
    assert project.write({"prompt.md": "Hello {nobody}\n"}).check().rules() == {"suite-red"}
    report = project.commit().write({"README.md": "A bot\n"}).check()
    assert (report.exit_code, report.rules()) == (3, {"already-red"})


def test_a_comment_that_the_test_command_reads_is_run(project):
    project.commit(BOT).edit("bot.py", "# Licence: MIT\n", "")
    assert project.check("--test-command", "grep -q Licence bot.py && pytest").verdict == "refuted"


def test_a_command_that_fails_on_the_base_too_is_no_pass_and_no_accusation(project):
    report = project.commit(BOT).write({"README.md": ""}).check("--test-command", "false")
    assert (report.verdict, report.exit_code) == ("unproven", 3)


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"test_a.py": "import not_installed\ndef test_a(): pass\n"},
        {"package.json": '{"scripts": {"test": "not-installed"}}', "a.test.js": ""},
    ],
    ids=["no tests", "a missing package", "a missing runner"],
)
def test_docs_pass_where_no_suite_can_run(project, files):
    report = project.commit(files | {"README.md": "a"}).write({"README.md": "b"}).check()
    assert (report.verdict, report.exit_code, report["environment"]) == ("no_code", 0, None)
    assert report.check("suite")["reason"].startswith("no suite can run")


def test_reading_alone_cannot_tell_that_nothing_reads_a_doc(project):
    report = project.commit(BOT).write({"prompt.md": "{"}).check("--static")
    assert (report.verdict, report.exit_code) == ("unproven", 0)
