"""What `promptfoo eval -o` writes, as JSON or JSON Lines."""

import re
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from couldfail.core.words import clip
from couldfail.judge.rows import OVERALL, Row, Score, Table, at, cells_of, identity, row_of, text_of

_CRASHED = 2  # a `failureReason`. The field `error` is also filled for a plain failed assertion.
# The assertions whose value is a right answer, the most exact first. A rubric or a pattern is none.
_WITH_A_REFERENCE = (
    *("equals", "factuality", "model-graded-factuality", "similar", "levenshtein", "rouge-n", "bleu"),
    *("contains", "icontains", "starts-with", "contains-any", "icontains-any"),
)


class _Assertion(Struct):
    type: str = ""
    value: Any = None
    metric: str | None = None


class _Grade(Struct, rename="camel"):
    passed: bool = msgspec.field(name="pass", default=False)
    score: float | None = None
    assertion: _Assertion | None = None
    component_results: list["_Grade"] | None = None
    metadata: dict[str, Any] | None = None

    @property
    def is_error(self) -> bool:
        return bool(self.metadata and self.metadata.get("graderError"))


class _Test(Struct):
    description: str | None = None
    vars: dict[str, Any] | None = None
    assertions: list[_Assertion] | None = msgspec.field(name="assert", default=None)


class _Provider(Struct):
    id: str = ""
    label: str | None = None


class _Prompt(Struct):
    raw: str = ""


class _Result(Struct, rename="camel"):
    success: bool
    provider: _Provider
    prompt: _Prompt
    id: str = ""
    score: float | None = None
    failure_reason: int = 0
    grading_result: _Grade | None = None
    test_case: _Test = msgspec.field(default_factory=_Test)
    vars: dict[str, Any] | None = None


def read(objects: Sequence[Row], path: str) -> Table | None:
    top = objects[0].record
    for holder in (top.get("results"), top):  # the library gives the inner object alone
        if isinstance(holder, dict) and "stats" in holder and isinstance(holder.get("results"), list):
            objects = [row_of(1, each) for each in msgspec.convert(holder["results"], list[dict[str, Any]])]
            break
    if not objects or not {"provider", "prompt", "success", "namedScores"} <= objects[0].record.keys():
        return None
    objects = sorted(
        objects, key=lambda row: [f"{at(row.record, key)!s:>12}" for key in ("testidx", "promptidx")]
    )
    rows = [_row(each) for each in objects]
    names = dict.fromkeys([OVERALL, *(name for row in rows for name in row.scores)])
    return Table(path, rows, "promptfoo", list(names))


def _scores(result: _Result) -> dict[str, Score]:
    """A test with no assertion succeeds whatever was said, which is no verdict."""
    grade = result.grading_result
    if result.failure_reason == _CRASHED or not grade or not (parts := grade.component_results):
        return {}
    failed = [part for part in parts if not part.passed]
    is_judged = result.success or not failed or not all(part.is_error for part in failed)
    scores = {OVERALL: Score(result.score, result.success)} if is_judged else {}
    # Of the assertions that share a name, the worst counts.
    for part in sorted(parts, key=lambda part: (part.passed, part.score or 0)):
        if part.assertion and not part.is_error and (name := part.assertion.metric or part.assertion.type):
            scores.setdefault(name, Score(part.score, part.passed))
    return scores


def _references(assertions: list[_Assertion], variables: dict[str, Any]) -> list[Any]:
    def filled(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return re.sub(r"\{\{\s*(\w+)\s*\}\}", lambda found: text_of(variables.get(found[1], found[0])), value)

    for kind in _WITH_A_REFERENCE:
        for assertion in (each for each in assertions if each.type == kind):
            is_several = isinstance(assertion.value, list) and kind != "equals"
            values = [filled(value) for value in (assertion.value if is_several else [assertion.value])]
            if values and not any(re.search(r"^(file://|package:)|\{\{|\{%", str(value)) for value in values):
                return values
    return [None]


def _row(given: Row) -> Row:
    result = msgspec.convert(given.record, _Result, strict=False)
    test = result.test_case
    variables = test.vars or result.vars or {}
    reference, *others = _references(test.assertions or [], variables)
    cells = {
        "model": result.provider.label or result.provider.id,
        "case": test.description
        or clip(", ".join(map(text_of, variables.values())) or result.prompt.raw, 60),
        "input": result.prompt.raw,
        "reference": reference,
        "paraphrases": others or None,
    }
    # `testIdx` will not do: each repeat has its own, and so has each file.
    asked = variables or result.prompt.raw
    case = identity(test.description, asked, msgspec.to_builtins(test.assertions))
    return Row(given.line, cells_of(cells), given.record, _scores(result), case, result.id)
