"""Adds up a turn's edits to the lines that do something, as opposed to types, settings, text and markup."""

import re
from collections import Counter

from couldfail.agents.claims import changes
from couldfail.agents.clients.events import Edit

_ACTS = re.compile(
    r"[\w\]>!]\(|^\W*(?:if|else|elif|for|while|return|await|try|throw|raise|match|switch|case)\b"
    r"|^(?i:create|alter|drop|insert|update|delete) "
)
_LONG_TEXT = re.compile(r'(?s)(?<!\\)`(?>[^`\\]|\\.){400,}+`|"""(?>(?!""").){400,}+"""')
_NOT_THE_PRODUCT = re.compile(
    r"[/.](?:examples?|samples?|fixtures?|mocks?|evals?|demos?)[/.]|\.(?:s?css|html|tmpl)$"
)


class Behaviour:
    """An edit that a later one undoes counts for nothing."""

    def __init__(self) -> None:
        self._net: Counter[tuple[str, str]] = Counter()

    def add(self, edit: Edit, project: str) -> None:
        if _NOT_THE_PRODUCT.search(edit.path.removeprefix(project)):
            return
        for text, sign in ((edit.old, -1), (edit.new, 1)):
            for line in changes.logic_of(edit.path, _LONG_TEXT.sub("", (text or "")[: changes.LARGEST])):
                if _ACTS.search(line[:300]):
                    self._net[edit.path, line] += sign

    def lines(self, paths: set[str]) -> int:
        """Count the acting lines that were added to these files, or those removed if they are more."""
        net = [number for (path, _), number in self._net.items() if path in paths]
        return max(sum(n for n in net if n > 0), -sum(n for n in net if n < 0))
