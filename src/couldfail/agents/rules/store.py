"""The rule files: one readable TOML file each, in the user's data folder."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from couldfail.agents.rules.failures.matcher import Trigger
from couldfail.core import limits, screening, stored
from couldfail.core.config import Text
from couldfail.core.errors import UserError
from couldfail.core.text import decode_text
from couldfail.system import private
from couldfail.system.state import write_atomically

VERSION = 1
Verdict = Literal["pass", "fail", "inconclusive"]


class RuleEvidence(Struct, kw_only=True):
    """What a replay showed. The run that the rule was made from is not counted."""

    verdict: Verdict
    reason: str
    of: str  # the digest of the rule as it was then
    runs: int = 0
    failures_met: int = 0  # that the agent never recovered from
    near_misses: int = 0  # that the agent recovered from by itself, which the rule would have sped up
    successes_disturbed: int = 0
    no_effect: int = 0
    domain: int = 0  # failures like the rule's own
    recall: float | None = None
    false_positives: dict[str, int] = {}  # by cause
    repair_worked: int = 0
    repair_failed: int = 0
    other_repairs: int = 0
    sessions: int = 0  # in which the repair worked


class Rule(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    version: int = 0
    id: str = ""
    status: Literal["candidate", "promoted", "retired"] = "candidate"
    directive: Text
    command: Text  # of the failure that it was made from
    error: Text
    phrase: Text | None = None
    source: str = ""  # that run's key
    source_session: str = ""
    repositories: list[str] = []  # where it applies; by default, everywhere
    promoted_at: str | None = None
    retired_because: str | None = None
    evidence: RuleEvidence | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(
            repr((self.directive, self.command, self.error, self.phrase)).encode()
        ).hexdigest()[:12]

    @property
    def trigger(self) -> Trigger:
        return Trigger.from_failure(self.command, self.error, 1, self.phrase)

    @property
    def when(self) -> str:
        """The failure that triggers the rule, in words."""
        source = self.trigger.source
        programs = " or ".join(sorted(source.programs)[:2]) if source else "a command"
        said = self.phrase or (source.key[0] if source and source.key else self.error)
        return f'When {programs} fails like "{" ".join(said.split())[:140]}"'


def load(file: Path) -> Rule:
    try:
        table = screening.load_toml(decode_text(screening.read(file, limits.PARSED_BYTES)))
        stored.require_known_version(file, table.get("version"), VERSION, "bad-rule")
        rule = msgspec.convert(table, Rule)
    except (OSError, ValueError, msgspec.ValidationError) as error:
        raise UserError("bad-rule", f"{file} is no rule: {error}") from None
    rule.version, rule.id = VERSION, file.stem
    return rule


def named(name: str, rules: Iterable[Rule]) -> Rule:
    """The first rule with this id, or the one whose id starts so."""
    starting = [rule for rule in rules if rule.id.startswith(name)]
    found = [rule for rule in starting if rule.id == name] or starting
    if (ids := len({rule.id for rule in found})) != 1:
        raise UserError(
            "bad-rule", f"{ids or 'no'} rules match {name!r}; `couldfail rules list --all` shows their ids"
        )
    return found[0]


class RuleStore:
    def __init__(self, data: str) -> None:
        private.close_to_others(data)
        self.folder = Path(data, "rules")

    def __iter__(self) -> Iterator[Rule]:
        return map(load, sorted(self.folder.glob("*.toml")))

    def file(self, rule: Rule) -> Path:
        return self.folder / f"{rule.id}.toml"

    def save(self, rule: Rule) -> None:
        import tomlkit

        rule.version = VERSION
        table = msgspec.to_builtins(rule)
        table |= (
            {"evidence": {key: value for key, value in table["evidence"].items() if value is not None}}
            if rule.evidence
            else {}
        )
        write_atomically(self.file(rule), tomlkit.dumps(table).encode(errors="replace"))

    def in_force(self, repository: str | None) -> list[Rule]:
        """Return the promoted rules, except those edited since: those have not been replayed or approved."""
        promoted = (
            rule
            for rule in self
            if rule.status == "promoted" and rule.evidence and rule.evidence.of == rule.digest
        )
        return [rule for rule in promoted if not rule.repositories or repository in rule.repositories]
