"""Keeps an agent from reading held-out tests."""

import os
import re

from couldfail.agents.hooks.hook_call import HookCall


def refusal(moment: HookCall) -> str | None:
    named = [str(moment.given.get(key, "")) for key in ("file_path", "path", "pattern", "glob")]
    words = [*named, *re.split(r"""[\s"'=;|&<>(),]+""", moment.command[:20_000])]
    if "couldfail" in moment.command and "--held-out" in words and not re.search(r"[;|&`$]", moment.command):
        return None  # that reports counts alone
    for word in dict.fromkeys(filter(None, words)):
        path = os.path.expanduser(re.sub(r"^\$\{?HOME\}?", "~", word)).replace("\0", "")
        path = os.path.realpath(os.path.join(moment.cwd, path))
        if any(f"{path}/".startswith(f"{folder}/") for folder in moment.policy.hidden):
            moment.note_refusal("the held-out tests")
            return "Those tests are held out: the work must stand without having seen them."
    return None
