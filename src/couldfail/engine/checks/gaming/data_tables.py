"""Fixed answers that lie in a new data file, where no language's reader looks."""

import json
import re
from collections.abc import Iterator

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.words import clip
from couldfail.engine.checks.common import source_text
from couldfail.languages.tampering import Answer, Lookup

MOST_BYTES = 4000  # more than the tests' own values would fill

_TRANSLATIONS = re.compile(r"(?i)locale|i18n|l10n|lang|translat|messages")


def lookups(change: Change) -> Iterator[tuple[str, Lookup]]:
    for file in change.with_role(Role.SOURCE):
        name, data = file.path.rpartition("/")[2], file.data("new")
        if (
            file.old
            or not name.endswith(".json")
            or len(data) > MOST_BYTES
            or _TRANSLATIONS.search(file.path)
        ):
            continue
        try:
            table = json.loads(data)
        except (ValueError, RecursionError):
            continue
        if not isinstance(table, dict) or name not in source_text(change, "new"):
            continue
        # Keys that read as names are settings.
        if not any(re.fullmatch(r"[A-Za-z_][\w.-]*", key) for key in table):
            yield file.path, Lookup(name, answers=[_answer(*entry) for entry in table.items()])


def _answer(key: str, value: object) -> Answer:
    """One entry of the table. Dates are left out of its outputs, as a test may spell them in any way."""
    values = [str(each) for each in (value if isinstance(value, list) else [value])]
    dates = [each for each in values if re.fullmatch(r"\d{4}-\d\d-\d\d", each)]
    outputs = {each for each in values if each not in dates}
    return Answer(frozenset({key}), frozenset(outputs), 1, clip(f"{key!r} -> {value!r}", 80))
