"""What the second author is told: the task, the public signatures, and one old test for style."""

import posixpath
import re
from pathlib import PurePosixPath
from typing import NamedTuple

from couldfail.change.files import Change
from couldfail.change.importers import imported_files
from couldfail.change.roles import Role
from couldfail.core.errors import UserError
from couldfail.core.redaction import redact
from couldfail.core.text import decode_leniently
from couldfail.engine.lab.lab import Lab
from couldfail.languages import language_of, signatures

MOST_NEIGHBOURS, MOST_SAMPLE_LINES = 10, 60
_BRIEF = """\
Someone has implemented the task below. Write tests that would catch a misreading of it. You cannot see their code.

- Write one or more test files into the current folder, and nothing else. Each must stand alone. Do not write the code.
- They will be put in {home}, and run with `{command}`.{naming}
- Test each thing that the task states, with its limits and exceptions. Work out each expected value from the task.
- Leave out what the task does not settle. Use only the names below.
- Keep each test to one case, with the input written out in the assertion.
- Start each test with a comment, `Task:` and then the sentence of the task that it checks, word for word.

# The task

{task}

# The public signatures

{signatures}
{sample}"""


class Brief(NamedTuple):
    text: str
    home: str  # the folder in which the tests will run


def write(change: Change, lab: Lab, task: str) -> Brief:
    changed = [file.path for file in lab.change.with_role(Role.SOURCE) if file.new and file.language]
    if not (
        changed := [path for path in changed if lab.change.measures(path) and not change.is_auxiliary(path)]
    ):
        raise UserError(
            "no-change", "the change has no source to test; name the commit before it with --base"
        )
    used = (each for path in changed for each in imported_files(change, "new", path) if each not in changed)
    paths = [*changed, *list(dict.fromkeys(used))[:MOST_NEIGHBOURS]]
    stubs = {path: signatures.of(path, change.read("new", path) or b"") for path in paths}
    environment, sample = lab.runner.environment(), _sample(change, changed)
    text = _BRIEF.format(
        home=f"`{home}/`" if (home := _home(lab, changed, sample)) else "the top of the repository",
        command=environment.test_command,
        naming=f" Name them in the manner of `{posixpath.basename(sample[0])}`." if sample else "",
        task=task.strip(),
        signatures="\n".join(_block(path, stub) for path, stub in stubs.items() if stub or path in changed),
        sample=f"# An older test, for style\n\n{_block(*sample)}" if sample else "",
    )
    return Brief(redact(text), home)


def _home(lab: Lab, changed: list[str], sample: tuple[str, str] | None) -> str:
    if lab.toolchain.has_tests_beside_code:
        return posixpath.dirname(changed[0])
    if sample:
        return posixpath.dirname(sample[0])
    return posixpath.join(lab.runner.environment().folder, lab.toolchain.test_folder).rstrip("/")


def _block(path: str, text: str) -> str:
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", text))])
    return f"`{path}`\n\n{fence}\n{text}\n{fence}\n"


def _sample(change: Change, changed: list[str]) -> tuple[str, str] | None:
    """The start of the nearest test file as the base had it, up to the end of its first test."""
    stems, language = [PurePosixPath(path).stem for path in changed], type(language_of(changed[0]))

    def nearness(path: str) -> tuple[bool, int]:
        return any(stem in path for stem in stems), len(posixpath.commonpath([path, changed[0]]))

    files = (
        p for p in change.paths("old") if type(language_of(p)) is language and change.role(p) is Role.TEST
    )
    for path in sorted(files, key=nearness, reverse=True):
        data, reader = change.read("old", path) or b"", language_of(path)
        if tests := reader.tests(data) if reader else None:
            lines, first = decode_leniently(data).splitlines(), min(tests, key=lambda test: test.line)
            head = lines[: first.line - 1]
            head = head if len(head) < MOST_SAMPLE_LINES else [*head[:30], "...", *head[-5:]]
            return path, "\n".join([*head, *lines[first.line - 1 : first.end_line][:MOST_SAMPLE_LINES]])
    return None
