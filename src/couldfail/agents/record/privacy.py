"""Turns facts into what the record may hold, and back. No word of a command line gets through,
except the name of a file in the repository."""

import hashlib
import os
import re
from typing import Any

from couldfail.agents.claims.facts import Delivery, Evidence, Fact, TestRun
from couldfail.system.repo_paths import RepoPaths


def test_name(name: str) -> str:
    """Return a test's name without its parameters and subtests, which may hold secrets."""
    from couldfail.core.redaction import redact  # slow to load, and a passing run needs none

    bare = re.sub(r"(?s)\[.*| \(\d+ ?m?s\)$| \d+ms$", "", name)
    return redact(re.sub(r"^(Test\w*)/.*", r"\1", bare), random_words=True)[:160]


def _word(word: str, folder: str, repo: RepoPaths) -> str:
    path = word.partition("::")[0].removesuffix("...")
    inside = repo.relative(os.path.join(folder, path)) if path and "\0" not in path else None
    if inside and os.path.exists(os.path.join(repo.root, inside)):
        return inside
    # Too short to give a secret away, and long enough to tell two filters apart.
    return "-" + hashlib.sha256(word.encode(errors="replace")).hexdigest()[:3]


def stored(fact: Fact, repo: RepoPaths) -> dict[str, Any] | None:
    match fact:
        case TestRun():
            folder = repo.relative(fact.folder)
            if fact.failing:
                from couldfail.core.redaction import values

                values.known().look_in(repo.root)
            return {
                "fact": "run",
                "runner": name[0] if (name := re.match(r"[a-z]{2,10}(?= |$)", fact.runner)) else "",
                "outcome": fact.outcome,
                "passed": fact.passed,
                "failed": fact.failed,
                "failing": list(dict.fromkeys(map(test_name, fact.failing))),
                "folder": folder if folder and os.path.isdir(fact.folder) else "",
                "selection": [_word(word, fact.folder, repo) for word in fact.selection[:50]],
                "excluded": [_word(word, fact.folder, repo) for word in fact.excluded[:50]],
                "is_scope_known": fact.is_scope_known and len(fact.selection) <= 50,
                "started": fact.started,
                "is_pending": fact.is_pending,
                "is_partial": fact.is_partial,
                "is_masked": fact.is_masked,
                "on_other_code": fact.on_other_code or folder is None,
            }
        case Evidence():
            return {"fact": "evidence", "kind": fact.kind, "outcome": fact.outcome}
        case Delivery():
            return {"fact": "delivery", "kind": fact.kind}
    return None


def restored(data: dict[str, Any]) -> Fact:
    fields = {name: value for name, value in data.items() if name != "fact"}
    if data["fact"] == "run":
        selection, excluded = tuple(fields.pop("selection")), tuple(fields.pop("excluded", ()))
        return TestRun(selection=selection, excluded=excluded, **fields)
    return Evidence(**fields) if data["fact"] == "evidence" else Delivery(**fields)
