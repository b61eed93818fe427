"""Keeps an agent from reading held-out tests."""

import os
import re

from couldfail.agents.hooks.hook_call import HookCall


def refusal(hook: HookCall) -> str | None:
    named = [str(hook.given.get(key, "")) for key in ("file_path", "path", "pattern", "glob")]
    words = [*named, *re.split(r"""[\s"'=;|&<>(),]+""", hook.command[:20_000])]
    if "couldfail" in hook.command and "--held-out" in words and not re.search(r"[;|&`$]", hook.command):
        return None  # that reports counts alone
    for word in dict.fromkeys(filter(None, words)):
        path = os.path.expanduser(re.sub(r"^\$\{?HOME\}?", "~", word)).replace("\0", "")
        path = os.path.realpath(os.path.join(hook.cwd, path))
        if any(f"{path}/".startswith(f"{folder}/") for folder in hook.policy.hidden):
            hook.record_refusal("the held-out tests")
            return "Those tests are held out: the work must stand without having seen them."
    return None
