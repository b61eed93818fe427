"""The file in which a team commits its rules: its format, and edits that keep the team's comments."""

import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from couldfail.agents.rules.instructions import INSTRUCTIONS
from couldfail.agents.rules.store import Rule
from couldfail.core import limits, screening, stored
from couldfail.core.config import Text
from couldfail.core.errors import UserError
from couldfail.core.own_files import TEAM_RULES
from couldfail.core.redaction import PLAIN_MARK, redact
from couldfail.core.text import decode_text
from couldfail.system.state import write_atomically

VERSION = 1
LONGEST_DIRECTIVE = 600
_UNSEEN = "[\u034f\u115f\u1160\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"  # yet "printable"
_NEW = f"""\
# Standing rules for this repository's coding agents. `couldfail rules` adds and removes them.
# Agents are told what is here once it is committed, so review it as you would their instructions.
version = {VERSION}
"""


class TeamRule(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    id: Annotated[str, Meta(pattern=r"\A[\w.-]{1,100}\Z")]
    directive: Text
    command: Text
    error: Text
    phrase: Text | None = None
    because: str = ""  # for the reviewer; no agent is told it
    promoted_at: str | None = None

    @property
    def rule(self) -> Rule:
        texts = {name: getattr(self, name) for name in self.__struct_fields__ if name != "because"}
        return Rule(status="promoted", **texts)


class Instruction(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """It has no text of its own: that is couldfail's."""

    finding: str
    because: str = ""
    promoted_at: str | None = None


class TeamRules(Struct, forbid_unknown_fields=True):
    version: int = VERSION
    rule: Annotated[list[TeamRule], Meta(max_length=limits.TEAM_RULES)] = []
    instruction: list[Instruction] = []

    @property
    def entries(self) -> list[TeamRule | Instruction]:
        return [*self.rule, *self.instruction]


def parse(data: bytes | None, where: str = "") -> TeamRules:
    name = f"{TEAM_RULES} {where}".strip()
    try:
        table = screening.load_toml(decode_text(data or b""))
        stored.require_known_version(name, table.get("version"), VERSION, "bad-rule")
        team = msgspec.convert(table, TeamRules)
        for entry in team.entries:
            _validate(entry)
    except (ValueError, msgspec.ValidationError) as error:
        raise UserError("bad-rule", f"cannot read {name}: {error}") from None
    return team


def _validate(entry: TeamRule | Instruction) -> None:
    if entry.promoted_at is not None:
        from datetime import datetime

        datetime.fromisoformat(entry.promoted_at)
    if isinstance(entry, Instruction):
        if entry.finding not in INSTRUCTIONS:
            raise ValueError(f"this couldfail has no instruction for the finding {entry.finding[:60]!a}")
    elif problem := flaw(entry):
        raise ValueError(f"{entry.id}: {problem}")


def flaw(entry: TeamRule) -> str | None:
    """An agent must get no more than what a reviewer saw."""
    if len(entry.directive) > LONGEST_DIRECTIVE:
        return f"its directive is longer than {LONGEST_DIRECTIVE} characters"
    if not entry.directive.isprintable() or re.search(_UNSEEN, entry.directive):
        return "its directive must be one line, with no character that cannot be seen"
    return None


def entry_for(rule: Rule, now: str) -> TeamRule:
    """The rule as others may read it: with no secret, no home folder and nothing of its transcript."""

    def public(text: str) -> str:
        return re.sub(r"(?<![\w.~/])/(?:home|Users)/[\w.-]+", "~", redact(text, PLAIN_MARK))

    return TeamRule(
        id=re.sub(r"[^\w.-]+", "-", rule.id)[:100],
        directive=" ".join(public(rule.directive).split()),
        command=public(rule.command),
        error=public(rule.error),
        phrase=rule.phrase and public(rule.phrase),
        because=rule.evidence.reason if rule.evidence else "",
        promoted_at=now,
    )


def _bytes(root: str) -> bytes | None:
    file = Path(root, TEAM_RULES)
    try:
        return screening.read(file, limits.PARSED_BYTES) if file.is_file() else None
    except (OSError, ValueError) as error:
        raise UserError("bad-rule", f"cannot read {TEAM_RULES}: {error}") from None


def in_work_tree(root: str) -> TeamRules:
    return parse(_bytes(root))


def edit(root: str, name: str, entry: TeamRule | Instruction | None) -> None:
    """Take out the entry of that name, if there is one, and add `entry`."""
    import tomlkit

    parse(before := _bytes(root))
    document: Any = tomlkit.parse(decode_text(before or b"") or _NEW)
    for kind, key in (("rule", "id"), ("instruction", "finding")):
        for place, each in reversed(list(enumerate(document.get(kind, ())))):
            if each[key] == name:
                del document[kind][place]
        if kind in document and not document[kind]:
            del document[kind]
    text = tomlkit.dumps(document).rstrip() + "\n"
    if isinstance(entry, Instruction):
        text += (
            f"\n[[instruction]]\n# {INSTRUCTIONS[entry.finding]}\n{tomlkit.dumps(msgspec.to_builtins(entry))}"
        )
    elif entry:
        text += f"\n[[rule]]\n{tomlkit.dumps(msgspec.to_builtins(entry))}"
    data = text.replace("\n", "\r\n" if b"\r\n" in (before or b"") else "\n").encode(errors="replace")
    parse(data, "with this edit")
    write_atomically(file := Path(root, TEAM_RULES), data)
    file.chmod(0o644)  # the project's, so not private
