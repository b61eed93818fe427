"""Mutants of the regular expressions, queries and formats that a change wrote or edited."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from couldfail.change.versions import ChangedFile
from couldfail.core.text import decode_source
from couldfail.languages import logic_strings
from couldfail.languages.base import Mutation
from couldfail.languages.declarations import Text, TextEdit, declarative_of

_ALIKE = 0.5  # how much of a string must remain for it to count as edited, and not as new
_MOST_COMPARED = 20


def mutations(file: ChangedFile) -> Iterator[Mutation]:
    if not file.new or not (declarative := declarative_of(file.path)):
        return
    data, old = file.new.data, file.data("old")
    before, after = (
        {text: logic_strings.meaning(text) for text in declarative.texts(side) if logic_strings.kind_of(text)}
        for side in (old, data)
    )
    kept = set(before.values()) & set(after.values())
    gone = [text for text, meaning in before.items() if meaning not in kept]
    for text in (text for text, meaning in after.items() if meaning not in kept):
        kind = logic_strings.kind_of(text)
        assert kind
        was = _most_alike(text, [each for each in gone if logic_strings.kind_of(each) == kind])
        altered = logic_strings.altered(text, kind, was)
        if altered and (mutated := declarative.edited(data, [TextEdit(*text.span, altered.written)], b"")):
            line = decode_source(data).count("\n", 0, text.span[0]) + 1
            operator = "undo" if altered.is_undo else "string"
            yield Mutation.of(operator, altered.description, line, mutated, text.span[0])


def _most_alike(text: Text, gone: list[Text]) -> Text | None:
    likeness = {
        each: SequenceMatcher(None, each.written, text.written).ratio() for each in gone[:_MOST_COMPARED]
    }
    return max((each for each in likeness if likeness[each] > _ALIKE), key=likeness.__getitem__, default=None)
