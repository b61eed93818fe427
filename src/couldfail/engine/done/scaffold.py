"""What `done init` writes."""

from pathlib import Path

from couldfail.core.errors import UserError
from couldfail.engine.done import reading
from couldfail.engine.done.criteria import VERSION

TEMPLATE = f"""\
version = {VERSION}

[[criterion]]
id = "first"
claim = "TODO: what will be true when the work is done"
# A command. Or: {{ tests = [...] }}, {{ held_out = "DIR" }}, {{ start = "...", browser = [...] }},
# {{ start = "...", pixels = true }} or {{ person = "what to look at" }}.
check = "TODO: a command that fails until then"
failure = "TODO: what you would see if the claim were false"
evidence = "TODO: what to keep, such as the log, or a path to a report"
owner = "TODO: who must agree to a change of this check"
# guard = true        # it holds already, and must go on holding
# may_change = []     # tests or files whose expectations the task may change
"""


def write(file: Path) -> None:
    """A Markdown file that exists gains a block at its end."""
    is_toml = file.suffix == ".toml"
    before = file.read_bytes() if file.exists() else b""
    if before.strip() and (is_toml or "no fenced" not in str(reading.read(file.name, before)[1])):
        raise UserError("exists", f"{file} has criteria already; edit it, and run `couldfail done lint`")
    gap = "\n" * (2 - before.endswith(b"\n")) if before else ""
    text = TEMPLATE if is_toml else f"{gap}```done\n{TEMPLATE}```\n"
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        stream.write(text.replace("\n", "\r\n" if b"\r\n" in before else "\n").encode())
