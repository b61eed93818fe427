"""An evaluation's results: one verdict for each run of a model on a case."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from couldfail.core.errors import UserError
from couldfail.core.model import CheckResult
from couldfail.core.words import count, some
from couldfail.judge import files
from couldfail.judge.rows import OVERALL, Row, Score, Table, column_name, label
from couldfail.judge.verdicts import meaning

COLUMNS = ("model", "case", "verdict", "expected", "domain", "cause", "trigger")


class Result(NamedTuple):
    line: int
    model: str
    case: str
    passed: bool
    expected: bool | None = None
    domain: str = ""
    cause: str = ""
    trigger: str = ""
    path: str | None = None

    @property
    def is_good(self) -> bool:
        """Whether the case got the expected verdict, or passed when none is expected."""
        return self.passed == (self.expected is not False)


class Results(NamedTuple):
    decided: list[Result]
    undecided: int  # errors, unscored samples, and those that never ran
    remarks: list[CheckResult]  # on how the files were read


def read(
    paths: Sequence[Path],
    columns: Mapping[str, str] | None = None,
    scorer: str | None = None,
    threshold: float | None = None,
) -> Results:
    opened, columns = files.read(paths, ("case", "verdict"), columns), columns or {}
    names, runs = _case_names(opened.tables), dict[object, Result | None]()
    for table in opened.tables:
        chosen = None if "verdict" in columns and not scorer else _scorer(table, scorer)
        # Beside F, a P is a pass. Beside C and I, it is partial credit.
        letters = {label(row.cells.get("verdict")).lower() for row in table.rows}
        p_is_pass = not table.tool and letters.isdisjoint("ci")
        model = _model_by_file(table, opened.tables)
        for number, row in enumerate(table.rows):
            score = Score(row.cells.get("verdict")) if chosen is None else row.scores.get(chosen, Score(None))
            result = _result(table, row, names.get(row.case), model, (score, threshold, p_is_pass))
            key = row.run or (table.path, number)
            runs[key] = runs.get(key) or result  # a copy may have been scored later
    decided = [result for result in runs.values() if result]
    copies = sum(len(table.rows) for table in opened.tables) - len(runs)
    remarks = _remarks(opened, copies, is_chosen=bool(scorer) or "verdict" in columns)
    return Results(decided, len(runs) - len(decided) + sum(t.never_ran for t in opened.tables), list(remarks))


def _result(
    table: Table, row: Row, case: str | None, model: str, graded: tuple[Score, float | None, bool]
) -> Result | None:
    text = {name: label(row.cells.get(name, "")) for name in COLUMNS}
    model, case = text["model"] or model, case or text["case"]
    where = f"{table.path}, case {case}" if table.tool else f"{table.path}:{row.line}"
    if not model or not case:
        raise UserError("bad-table", f"{where} has no {'case' if model else 'model'}")
    score, threshold, p_is_pass = graded
    column = "verdict"
    try:
        passed = meaning(score, threshold, p_is_pass=p_is_pass)
        column = "expected"
        expected = meaning(Score(text[column]), None, p_is_pass=p_is_pass)
    except ValueError as error:
        raise UserError("bad-table", f"{where}: the {column} {error}") from None
    rest = text["domain"], text["cause"], text["trigger"], table.path
    return None if passed is None else Result(row.line, model, case, passed, expected, *rest)


def _scorer(table: Table, asked: str | None) -> str | None:
    """Whose scores are the verdicts. None stands for the column `verdict`."""
    if not asked or (table.tool and not any(row.scores for row in table.rows)):
        return next(iter(table.scorers), None)
    if found := [name for name in table.scorers if column_name(name) == column_name(asked)]:
        return found[0]
    known = some([name for name in table.scorers if name != OVERALL], 12)
    advice = f"it has {known}" if table.tool else "for a table, use --column verdict=NAME"
    raise UserError("bad-table", f"{table.path} has no scorer {asked!r}; {advice}")


def _model_by_file(table: Table, tables: Sequence[Table]) -> str:
    """A file that names no model holds the results of one, which is called after it."""
    if any("model" in row.cells for row in table.rows):
        return ""
    if len(tables) == 1 and not table.tool:
        found = some(list(table.rows[0].cells), 12)
        raise UserError(
            "bad-table", f"{table.path} has no model, only {found}; name yours with --column model=NAME"
        )
    stem = Path(table.path).stem
    return stem if sum(Path(each.path).stem == stem for each in tables) == 1 else table.path


def _case_names(tables: Sequence[Table]) -> dict[str, str]:
    """One name for each case in the logs, and no name for two."""
    first: dict[str, Row] = {}
    for row in (row for table in tables for row in table.rows if row.case):
        first.setdefault(row.case, row)
    has_tasks = len({row.cells.get("task") for row in first.values()}) > 1
    names, uses = {}, Counter[str]()
    for case, row in first.items():
        task = row.cells.get("task") if has_tasks else None
        name = f"{task}/" * bool(task) + (label(row.cells.get("case", "")) or "unnamed")
        uses[name] += 1
        names[case] = name if uses[name] == 1 else f"{name} ({uses[name]})"
    return names


def _remarks(opened: files.Opened, copies: int, *, is_chosen: bool) -> Iterator[CheckResult]:
    several = (table.scorers for table in opened.tables if table.scorers[1:] and table.scorers[0] != OVERALL)
    for first, *others in dict.fromkeys(map(tuple, () if is_chosen else several)):
        reason = f"only {first} was read; --scorer chooses {some(others, 8)}"
        yield CheckResult("other scorers", "skipped", reason, partial=True)
    for table in (table for table in opened.tables if table.never_ran):
        reason = f"{table.path} stopped with {count(table.never_ran, 'sample')} to go"
        yield CheckResult("unfinished run", "skipped", reason, partial=True)
    if opened.skipped:
        yield CheckResult("other files", "skipped", f"no results in {some(opened.skipped)}")
    if copies:
        yield CheckResult("copies", "ran", summary=f"{count(copies, 'result')} given twice, and counted once")
