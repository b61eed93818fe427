"""Keeps an agent from reading held-out tests."""

import os
import re

from couldfail.agents.hooks.hook_call import HookCall


def refusal(hook: HookCall) -> str | None:
    """Return the reason to refuse a tool call that names a held-out folder."""
    command = hook.event.command
    words = [*hook.event.paths, *re.split(r"""[\s"'=;|&<>(),]+""", command[:20_000])]
    if "couldfail" in command and "--held-out" in words and not re.search(r"[;|&`$]", command):
        return None  # that reports counts alone
    hidden = [*hook.policy.hidden * hook.policy.freeze, os.path.realpath(hook.repo.challenges)]
    for word in dict.fromkeys(filter(None, words)):
        path = os.path.expanduser(re.sub(r"^\$\{?HOME\}?", "~", word)).replace("\0", "")
        path = os.path.realpath(os.path.join(hook.event.cwd, path))
        if any(f"{path}/".startswith(f"{folder}/") for folder in hidden):
            hook.record_refusal("the held-out tests")
            return "Those tests are held out: the work must stand without having seen them."
    return None
