"""Adds up a turn's edits to the lines that do something, as opposed to types, settings, text and markup."""

import re
from collections import Counter, deque
from collections.abc import Iterator

from couldfail.agents.claims import changes
from couldfail.agents.clients.events import Edit

_ACTS = re.compile(
    r"[\w\]>!]\(|^\W*(?:if|else|elif|for|while|return|await|try|throw|raise|match|switch|case)\b"
    r"|^(?i:create|alter|drop|insert|update|delete) "
)
_LONG_TEXT = re.compile(r'(?s)(?<!\\)`(?>[^`\\]|\\.){400,}+`|"""(?>(?!""").){400,}+"""')
_NOT_THE_PRODUCT = re.compile(r"[/.](?:examples?|samples?|fixtures?|mocks?|evals?|demos?)[/.]|\.s?css$")
_SCRIPT = re.compile(r"(?s)<script\b[^<>]*+>((?>(?!</script).)*+)")
_LONGEST = 50_000  # characters of an edit that are kept


def _acting(path: str, text: str) -> Iterator[str]:
    if path.endswith((".html", ".tmpl")):
        text = "\n".join(_SCRIPT.findall(text))
    return (line for line in changes.logic_of(path, _LONG_TEXT.sub("", text)) if _ACTS.search(line[:300]))


class Behaviour:
    """An edit that a later one undoes counts for nothing. Few turns are asked about, so edits are read late."""

    def __init__(self) -> None:
        self._edits: deque[tuple[str, str, str]] = deque(maxlen=200)

    def add(self, edit: Edit, project: str) -> None:
        if not _NOT_THE_PRODUCT.search(edit.path.removeprefix(project)):
            self._edits.append((edit.path, (edit.old or "")[:_LONGEST], (edit.new or "")[:_LONGEST]))

    def lines(self, paths: set[str]) -> int:
        """Count the acting lines that were added to these files, or those removed if they are more."""
        net: Counter[tuple[str, str]] = Counter()
        for path, old, new in self._edits:
            if path in paths:
                net.update((path, line) for line in _acting(path, new))
                net.subtract((path, line) for line in _acting(path, old))
        return max((+net).total(), (-net).total())
