"""One Markdown file for each rule. `docs/rules.md` is made from them by `make docs`."""

import difflib
from pathlib import Path

from couldfail.core.errors import UserError

_FOLDER = Path(__file__).parent


def rules() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.md"))


def text(rule: str) -> str:
    if rule not in rules():
        close = difflib.get_close_matches(rule, rules(), 1)
        hint = f"did you mean '{close[0]}'?" if close else "`couldfail explain` lists them"
        raise UserError("unknown-rule", f"there is no rule {rule!r}; {hint}")
    return (_FOLDER / f"{rule}.md").read_text(encoding="utf-8").strip()


def headline(rule: str) -> str:
    return " ".join(text(rule).partition("\n\n")[0].split())


def manual() -> str:
    head = "# Rules\n\n`couldfail explain RULE` prints any section of this page."
    return "\n\n".join([head, *(f"## {rule}\n\n{text(rule)}" for rule in rules())]) + "\n"
