"""What `done init` writes."""

import itertools
from pathlib import Path

import tomlkit

from couldfail.core import limits
from couldfail.core.errors import UserError
from couldfail.core.text import decode_text
from couldfail.engine.done import checklist, reading
from couldfail.engine.done.criteria import VERSION

_KINDS = """\
# A command. Or: { tests = [...] }, { held_out = "DIR" }, { start = "...", browser = [...] },
# { start = "...", pixels = true } or { person = "what to look at" }.
"""
_EVIDENCE = "TODO: what to keep, such as the log, or a path to a report"
_OWNER = 'owner = "TODO: who must agree to a change of this check"\n'
_OPTIONS = """\
# guard = true        # it holds already, and must go on holding
# may_change = []     # tests or files whose expectations the task may change
"""


def _drafts(claims: list[str], has_owner: bool) -> str:
    """The first criterion carries the hints."""
    text, taken = f"version = {VERSION}\n", set[str]()
    for claim in claims or ["TODO: what will be true when the work is done"]:
        stem, is_first = reading.id_for(claim)[:70] if claims else "first", not taken
        names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        taken.add(name := next(name for name in names if name not in taken))
        text += (
            f"\n[[criterion]]\n{tomlkit.dumps({'id': name, 'claim': claim})}{_KINDS * is_first}"
            'check = "TODO: a command that fails until then"\n'
            'failure = "TODO: what you would see if the claim were false"\n'
            f'evidence = "{"the log" if claims else _EVIDENCE}"\n{_OWNER * (not has_owner)}{_OPTIONS * is_first}'
        )
    return text


def _claims(ticket: bytes) -> list[str]:
    if len(ticket) > limits.DEFINITION_BYTES:
        raise UserError(
            "bad-done", f"the ticket is above the limit of {limits.size(limits.DEFINITION_BYTES)}"
        )
    try:
        return checklist.items(decode_text(ticket))
    except UnicodeDecodeError:
        raise UserError("bad-done", "the ticket is not UTF-8; save it as UTF-8") from None


def write(file: Path, ticket: bytes | None, *, has_owner: bool) -> int:
    """Draft criteria from a ticket's text, and return how many its checklist gave.

    A Markdown file that exists gains a block at its end, and is itself the ticket if there is no other.
    """
    is_toml = file.suffix == ".toml"
    before = file.read_bytes() if file.exists() else b""
    claims = _claims(before if ticket is None else ticket)
    if before.strip() and (is_toml or "no fenced" not in str(reading.read(file.name, before)[1])):
        raise UserError("exists", f"{file} has criteria already; edit it, and run `couldfail done lint`")
    if ticket is not None and not claims:
        raise UserError(
            "no-checklist", "the ticket has no checklist; write each item as `- [ ] what must be true`"
        )
    gap, drafts = "\n" * (2 - before.endswith(b"\n")) if before else "", _drafts(claims, has_owner)
    text = drafts if is_toml else f"{gap}```done\n{drafts}```\n"
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        stream.write(text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode())
    return len(claims)
