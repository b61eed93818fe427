"""Tells, before a tool runs, whether it would alter something frozen."""

import os
import re

from couldfail.agents.clients.tool_calls import InexactEdit, ProposedEdit
from couldfail.agents.hooks.freeze import commands, parts
from couldfail.agents.hooks.freeze.baseline import Baseline
from couldfail.agents.hooks.hook_call import HookCall
from couldfail.core.words import some
from couldfail.system import quick_git

_ADVICE = (
    "Existing tests, baselines and the settings that run them stay as they are; adding tests is fine. "
    "Change the code instead. If the test itself is wrong, stop and ask the user to thaw the file."
)
_MOST_FILES = 500


def refusal(hook: HookCall, proposals: list[ProposedEdit]) -> str | None:
    baseline = Baseline(hook)
    for proposal in proposals:
        inside = hook.repo.relative(proposal.path)
        if inside is None:
            continue
        is_folder = os.path.isdir(proposal.path)
        paths = (
            quick_git.fields(hook.repo.root, "ls-files", "-z", "--", inside or ".") if is_folder else [inside]
        )
        for path in paths[:_MOST_FILES]:
            if reason := _refusal(baseline, path, proposal):
                return f"{reason} {_ADVICE}"
    return None


def _refusal(baseline: Baseline, path: str, proposal: ProposedEdit) -> str | None:
    data = baseline.on_disk(path)
    try:
        text = proposal.apply(re.sub(r"\r\n", "\n", (data or b"").decode(errors="surrogateescape")))
    except InexactEdit:
        if baseline.broken(path, None) and not baseline.broken(path, data):
            return (
                f"{path} is frozen, and what this edit would do to it cannot be told; "
                "quote the text to replace exactly."
            )
        return None
    except LookupError:
        # A file that is already altered may be on its way back.
        is_whole = baseline.is_protected(path) or not parts.is_shared(path)
        if (
            is_whole
            and proposal.apply is commands.unknown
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
