"""DeepEval's test runs: those in its results folder, and `.deepeval/.latest_test_run.json`."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from couldfail.core.words import clip
from couldfail.judge.rows import OVERALL, Row, Score, Table, cells_of, identity

_NUMBERED = re.compile(r"(conversational_)?test_case_\d+")  # by its place in that run
_DEFAULT_FILE = re.compile(r"test_run_[\d_]+|[\d_]{15}|\.latest_\w+")


class _Metric(Struct):
    name: str
    success: bool | None = None
    score: float | None = None
    error: str | None = None
    flaky: bool = False  # it never decides a test


class _Turn(Struct):
    role: str = ""
    content: str = ""


class _Test(Struct, rename="camel"):
    name: str = ""
    input: str | None = None
    expected_output: str | None = None
    scenario: str | None = None
    turns: list[_Turn] | None = None
    success: bool | None = None
    metrics_data: list[_Metric] | None = None
    run_duration: float | None = None
    order: int | None = None


class _Run(Struct, rename="camel"):
    test_cases: list[dict[str, Any]] = []
    conversational_test_cases: list[dict[str, Any]] = []
    hyperparameters: dict[str, Any] | None = None
    run_duration: float | None = None


def read(objects: Sequence[Row], path: str) -> Table | None:
    top = objects[0].record.get("testRunData", objects[0].record)
    if len(objects) > 1 or not isinstance(top, dict) or not {"testCases", "metricsScores"} <= top.keys():
        return None
    run = msgspec.convert(top, _Run, strict=False)
    shared = {key: top.get(key) for key in ("hyperparameters", "identifier")}
    model = _model(run, Path(path))
    records = [*run.test_cases, *run.conversational_test_cases]
    rows = [_row(record | shared, model, run) for record in records]
    names = dict.fromkeys([OVERALL, *(name for row in rows for name in row.scores)])
    return Table(path, rows, "DeepEval", list(names))


def _model(run: _Run, file: Path) -> object:
    """DeepEval records a model only if asked to. Runs that it named itself, in one folder, count as one model's:
    taken for several, the reruns of one model would seem to share their failures."""
    given = cells_of(run.hyperparameters or {})
    named = next((given[key] for key in ("model", "model_name", "llm") if key in given), None)
    if named or _DEFAULT_FILE.fullmatch(file.stem):
        return named or file.absolute().parent.name
    return None


def _scores(test: _Test) -> dict[str, Score]:
    metrics = test.metrics_data or []
    scored = [metric for metric in metrics if not metric.error and metric.success is not None]
    scores = {metric.name: Score(metric.score, metric.success) for metric in scored}
    # DeepEval fails a test whose metric crashed. That is a verdict only if another metric failed it too.
    has_crashed = any(metric.error and not metric.flaky for metric in metrics)
    has_failed = any(not metric.success and not metric.flaky for metric in scored)
    if scored and test.success is not None and (has_failed or not has_crashed):
        scores[OVERALL] = Score(scored[0].score if len(metrics) == 1 else None, test.success)
    return scores


def _row(record: dict[str, Any], model: object, run: _Run) -> Row:
    test = msgspec.convert(record, _Test, strict=False)
    said = "\n".join(turn.content for turn in test.turns or () if turn.role == "user")
    question = test.input or test.scenario or said
    name = "" if _NUMBERED.fullmatch(test.name) else test.name
    cells = {
        "model": model,
        "case": name or clip(question, 60) or test.name,
        "input": question,
        "reference": test.expected_output,
    }
    case = identity(name, question or test.name, test.expected_output)
    # A result has no id, but no two runs take the very same time.
    copies = identity(
        case, test.order, test.run_duration, run.run_duration, _scores(test), run.hyperparameters
    )
    return Row(1, cells_of(cells), record, _scores(test), case, copies if run.run_duration else "")
