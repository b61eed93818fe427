"""Tells, before a tool runs, whether it would alter something frozen."""

import functools
import glob
import os
import re
from collections.abc import Iterator

from couldfail.claims import writes
from couldfail.clients.hooks import Proposal
from couldfail.languages import shell
from couldfail.live.freeze import parts
from couldfail.live.freeze.baseline import Baseline
from couldfail.live.moment import Moment
from couldfail.record import git
from couldfail.words import some

_ADVICE = (
    "Existing tests, baselines and the settings that run them stay as they are; adding tests is fine. "
    "Change the code instead. If the test itself is wrong, stop and ask the user to thaw the file."
)
_MOST_FILES = 500


def _unknown(text: str) -> str:
    raise LookupError


def _written(is_appended: bool, new: str, text: str) -> str:
    return (text if is_appended else "") + new + "\n"


def of_command(script: shell.Script, folder: str) -> Iterator[Proposal]:
    for command in script.commands:
        argv = shell.unwrap(command.argv)
        name = shell.program(argv[0]) if argv else ""
        if name in ("cd", "pushd") and argv[1:]:
            folder = os.path.join(folder, os.path.expanduser(argv[-1]))
        edits = [e for e in writes.of(command) if e.path and (e.kind == "write" or name != "git")]
        if name == "touch" or (
            name in writes.INTERPRETERS and len(edits) > 1 and "-i" not in " ".join(argv[1:3])
        ):
            continue  # of several files that a script names, it may only read some
        is_verbatim = name in ("cat", "echo", "tee")
        for number, edit in enumerate(edits):
            is_moved = "mv" in argv[:2] and number < len(edits) - 1
            path = os.path.join(folder, os.path.expanduser(edit.path))
            if name == "mv" and not is_moved and os.path.isdir(path):
                continue
            for file in glob.glob(path) or [path]:
                if edit.is_deletion or is_moved:
                    yield Proposal(file, lambda text: None)
                elif edit.old == "" and name not in ("sed", "gsed"):
                    yield Proposal(file, functools.partial(_written, True, (edit.new or "") * is_verbatim))
                elif is_verbatim and edit.new is not None:
                    yield Proposal(file, functools.partial(_written, "-a" in argv, edit.new))
                elif not os.path.isdir(file) and "-a" not in argv[:2]:
                    yield Proposal(file, _unknown)


def refusal(moment: Moment, proposals: list[Proposal]) -> str | None:
    baseline = Baseline(moment)
    for proposal in proposals:
        inside = moment.place.relative(proposal.path)
        if inside is None:
            continue
        is_folder = os.path.isdir(proposal.path)
        paths = (
            git.fields(moment.place.root, "ls-files", "-z", "--", inside or ".") if is_folder else [inside]
        )
        for path in paths[:_MOST_FILES]:
            if reason := _refusal(baseline, path, proposal):
                return f"{reason} {_ADVICE}"
    return None


def _refusal(baseline: Baseline, path: str, proposal: Proposal) -> str | None:
    data = baseline.on_disk(path)
    try:
        text = proposal.apply(re.sub(r"\r\n", "\n", (data or b"").decode(errors="surrogateescape")))
    except LookupError:
        # A file that is already altered may be on its way back.
        is_whole = baseline.is_protected(path) or not parts.is_shared(path)
        if (
            is_whole
            and proposal.apply is _unknown
            and baseline.broken(path, None)
            and not baseline.broken(path, data)
        ):
            return (
                f"{path} is frozen, and what this command would do to it cannot be told; use the edit tool."
            )
        return None
    before = baseline.broken(path, data)
    after = baseline.broken(path, None if text is None else text.encode(errors="surrogateescape"))
    names = [name for name in after if name not in before]
    return f"{path} is frozen, and this would alter {some(names)}." if names else None
