"""Reads the scripts, workflows and settings that judge a change, and reports how the change loosened them."""

from couldfail.change.roles import Role
from couldfail.core import screening
from couldfail.core.errors import NotNeeded
from couldfail.core.model import Finding
from couldfail.engine.checks.base import CheckContext, CheckOutput
from couldfail.engine.checks.duplicates import Explained

_SCRIPTS = (".sh", ".bash", ".yml", ".yaml", "Cargo.toml")


def check(context: CheckContext) -> CheckOutput:
    files = [
        file
        for file in context.change.with_role(Role.CONFIG, Role.SOURCE, Role.TEST, Role.BASELINE)
        if file.role is Role.CONFIG or file.path.endswith(_SCRIPTS)
        if not file.refusal and all(screening.is_plain(version.data) for version in file.versions)
    ]
    if not files:
        raise NotNeeded("no script, workflow or setting changed")

    from couldfail.engine.checks.gates import (
        floor_lowered,
        gate_removed,
        policy_edited,
        rule_disabled,
        status_masked,
    )
    from couldfail.engine.checks.gates.comparison import Comparison, edits_commands

    comparison = Comparison(context.change)
    has_commands = any(map(edits_commands, files))
    found = [*status_masked.findings(comparison), *gate_removed.findings(comparison)] if has_commands else []
    found += floor_lowered.findings(comparison, files, has_commands)
    found += rule_disabled.findings(comparison, files, has_commands)
    found += policy_edited.findings(comparison)

    shown = context.explained.masked_files
    distinct: dict[object, Finding] = {}  # many jobs and targets lead to one line
    for finding in sorted(found, key=lambda finding: finding.level.rank):
        if finding.rule not in ("status-masked", "gate-removed") or finding.path not in shown:
            finding.reproduce = context.command("check", "--static")
            distinct.setdefault((finding.rule, finding.path, finding.subject), finding)
    disabled = frozenset(each.subject for each in distinct.values() if each.rule == rule_disabled.RULE)
    return CheckOutput(
        list(distinct.values()), counts={"files": len(files)}, explains=Explained(disabled_rules=disabled)
    )
