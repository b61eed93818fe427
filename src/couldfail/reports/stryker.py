"""Mutants in the mutation-testing-report format, which Stryker's viewer reads."""

import re
from collections.abc import Callable
from typing import Any

from couldfail import __version__
from couldfail.core.ecosystems import of_file
from couldfail.core.model import MutantResult, Report
from couldfail.engine.mutation.scoring import UNBUILT
from couldfail.reports import json

_STATUSES = {
    "killed": "Killed",
    "survived": "Survived",
    "timeout": "Timeout",
    "uncovered": "NoCoverage",
    "not_run": "Pending",
}


def _shared(one: str, other: str) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )


def _edit(mutant: MutantResult) -> dict[str, Any]:
    """Where the patch's two sides differ, with 1-based lines and columns."""
    header = re.search(r"(?m)^@@ -(\d+).*\n", mutant.diff)
    rows = mutant.diff[header.end() :].splitlines() if header else []
    old, new = ("\n".join(row[1:] for row in rows if row[:1] in (" ", sign)) for sign in "-+")
    start = _shared(old, new)
    same = _shared(old[start:][::-1], new[start:][::-1])
    same -= same > 0 and len(old) - same == start  # a viewer cannot mark nothing

    def position(at: int) -> dict[str, int]:
        line = int(header[1]) + old.count("\n", 0, at) if header else mutant.line
        return {"line": line, "column": at - old.rfind("\n", 0, at)}

    return {
        "location": {"start": position(start), "end": position(len(old) - same)},
        "replacement": new[start : len(new) - same],
    }


def render(report: Report, read: Callable[[str], bytes | None]) -> str:
    files: dict[str, Any] = {}
    for mutant in report.mutants:
        if mutant.path not in files:
            language = ecosystem.name if (ecosystem := of_file(mutant.path)) else "text"
            files[mutant.path] = {
                "language": language,
                "source": (read(mutant.path) or b"").decode(errors="replace"),
                "mutants": [],
            }
        entry = {
            "id": mutant.id,
            "mutatorName": mutant.operator,
            "description": mutant.description,
            **_edit(mutant),
        }
        entry["status"] = "CompileError" if mutant.reason == UNBUILT else _STATUSES[mutant.outcome]
        if reason := mutant.reason or (mutant.killed_by and f"noticed by {mutant.killed_by}"):
            entry["statusReason"] = reason
        files[mutant.path]["mutants"].append(entry)
    framework = {"name": "couldfail", "version": __version__}
    return json.render(
        {"schemaVersion": "2", "thresholds": {"high": 80, "low": 60}, "framework": framework, "files": files}
    )
