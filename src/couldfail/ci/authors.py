"""Tells a coding agent's pull request from a person's, by the marks that agents leave."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from couldfail.core.options import PullRequest
from couldfail.system import quick_git

_AGENTS = "aider|amp|claude|codex|copilot|cursor|devin|gemini|jules|opencode|openhands"
_ACCOUNT = re.compile(rf"(?i)copilot|.*\b({_AGENTS})\b.*\[bot\]|(cursor|openhands)-?agent")
_BRANCH = re.compile(rf"(?i)({_AGENTS})/.*")
_LABEL = re.compile(rf"(?i){_AGENTS}|agent|ai[- ]generated")
_TEXT = re.compile(
    rf"(?i)generated (with|by) \[?({_AGENTS})\b|chatgpt\.com/codex/tasks/|claude\.ai/code/session"
)
# By address, since Claude, Devin and Jules are people's names too.
_ADDRESS = re.compile(
    r"(?i)noreply@anthropic\.com|(codex|noreply)@openai\.com|cursoragent@cursor\.com|\w+@aider\.chat|amp@ampcode\.com"
    rf"|noreply@opencode\.ai|openhands@all-hands\.dev|\+(copilot|[\w-]*({_AGENTS})[\w-]*\[bot\])@users\.noreply\.github\.com"
)


def sign_of_an_agent(request: PullRequest, root: str, base: str, patterns: Sequence[str] = ()) -> str | None:
    """What shows the pull request to be an agent's. `patterns` are a team's own accounts, branches and labels."""
    marks = [("author", _ACCOUNT, request.author), ("branch", _BRANCH, request.branch)]
    for kind, known, name in (*marks, *(("label", _LABEL, label) for label in request.labels)):
        own = (fnmatchcase(name.lower(), each.lower().removeprefix("@")) for each in patterns)
        if name and (known.fullmatch(name) or name in patterns or any(own)):
            return f"its {kind} is {name}"
    if _TEXT.search(request.body):
        return "its text says so"
    commits = os.fsdecode(quick_git.ask(root, "log", "--format=%ae%n%(trailers)", f"{base}..HEAD") or b"")
    return f"a commit names {found[0].lstrip('+')}" if (found := _ADDRESS.search(commits)) else None
