"""Finds source that is written to pass its tests, and not to do its job."""

from couldfail.core.model import Finding
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.gaming import (
    always_equal,
    constant_stub,
    data_tables,
    sniffs_tests,
    special_cased,
)
from couldfail.engine.mutation.plan import is_hand_written
from couldfail.languages.tampering import tampering_of

_TRICKS = {"sniff": sniffs_tests, "always-equal": always_equal, "stub": constant_stub}


def check(context: CheckContext) -> CheckOutput:
    change = context.change
    findings: list[Finding] = []
    for path, edits in change.edits.items():
        file, tampering = change.file(path), tampering_of(path)
        if not file or not file.new or not tampering or not is_hand_written(change, path):
            continue
        for lookup in tampering.lookups(file.new.data, edits):
            findings += special_cased.findings(context, path, lookup)
        for trick in tampering.tricks(file.new.data, edits):
            findings += _TRICKS[trick.kind].findings(context, file.new, trick)
    for path, lookup in data_tables.lookups(change):
        findings += special_cased.findings(context, path, lookup)
    return CheckOutput(findings)
