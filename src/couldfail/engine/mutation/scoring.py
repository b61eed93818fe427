"""From mutants' outcomes to a score and findings. It needs no lab, so shards are joined by the same rules."""

from collections import Counter
from collections.abc import Iterator, Sequence

from couldfail.core.model import CheckResult, Finding, Level, Location, MutantResult
from couldfail.core.redaction import shell_command
from couldfail.core.words import count, try_it

UNBUILT = "it does not compile"
# The operators, from the one whose survival says most to the one whose survival says least.
_BY_INTEREST = (
    "empty",
    "declaration",
    "undo",
    "effects",
    "guard",
    "condition",
    "logic",
    "comparison",
    "arithmetic",
    "string",
    "return",
    "remove",
    "constant",
    "value",
)


def by_interest(operator: str) -> int:
    return _BY_INTEREST.index(operator)


def score(mutants: Sequence[MutantResult]) -> float | None:
    """Return the percentage of judged mutants that were noticed. One that no test runs counts as missed."""
    judged = [mutant.outcome for mutant in mutants if mutant.outcome != "not_run"]
    return 100 * sum(outcome in ("killed", "timeout") for outcome in judged) / len(judged) if judged else None


def summary(mutants: Sequence[MutantResult], seconds: float) -> CheckResult:
    counts = dict(sorted(Counter(str(mutant.outcome) for mutant in mutants).items()))
    parts = [f"{number} {outcome.replace('_', ' ')}" for outcome, number in counts.items()]
    parts += [f"{cached} from the cache"] if (cached := sum(mutant.cached for mutant in mutants)) else []
    text = ", ".join(parts) + ("" if (percent := score(mutants)) is None else f"; score {percent:.1f}%")
    return CheckResult("mutants", "ran", None, round(seconds, 2), text or "none", counts)


def findings(mutants: Sequence[MutantResult], floor: float | None, again: Sequence[str]) -> Iterator[Finding]:
    """With a `floor`, only a score below it warns. `again` are the arguments that select the same mutants."""
    percent, gate = score(mutants), Level.WARNING if floor is None else Level.NOTE
    if floor is not None and percent is not None and percent < floor:
        yield Finding(
            rule="score-low",
            level=Level.WARNING,
            message=f"the tests notice {percent:.1f}% of the mutants, and the floor is {floor:g}%",
        )
    yield from _unjudged(mutants, has_score=percent is not None)
    yield from _survivors(mutants, gate, again)
    yield from _uncovered(mutants, gate)


def _unjudged(mutants: Sequence[MutantResult], *, has_score: bool) -> Iterator[Finding]:
    missed = [mutant for mutant in mutants if mutant.outcome == "not_run" and mutant.reason != UNBUILT]
    if missed or (mutants and not has_score):
        reason = (missed or mutants)[0].reason
        level = Level.WARNING if not has_score or len(missed) * 20 > len(mutants) else Level.NOTE
        yield Finding(
            rule="not-measured",
            level=level,
            subject="mutants",
            message=f"{len(missed or mutants)} of {count(len(mutants), 'mutant')} were not judged: {reason}",
        )


def _survivors(mutants: Sequence[MutantResult], gate: Level, again: Sequence[str]) -> Iterator[Finding]:
    survivors = sorted(
        (m for m in mutants if m.outcome == "survived"),
        key=lambda m: (m.likely_equivalent, not m.confirmed, by_interest(m.operator)),
    )
    for mutant in survivors:
        where = f" in {mutant.function}()" if mutant.function and mutant.operator != "empty" else ""
        yield Finding(
            rule="function-unguarded" if mutant.operator == "empty" else "mutant-survived",
            level=gate if mutant.operator == "empty" else Level.NOTE,
            path=mutant.path,
            line=mutant.line,
            subject=mutant.id,
            message=f"no test notices {mutant.description}{where}{try_it(mutant.call, mutant.likely_equivalent)}",
            reproduce=shell_command(["couldfail", "mutate", *again, "--only", mutant.id]),
        )


def _uncovered(mutants: Sequence[MutantResult], gate: Level) -> Iterator[Finding]:
    uncovered = [mutant for mutant in mutants if mutant.outcome == "uncovered"]
    for path in dict.fromkeys(mutant.path for mutant in uncovered):
        own = [mutant for mutant in uncovered if mutant.path == path]
        lines = sorted({mutant.line for mutant in own})
        yield Finding(
            rule="code-unexecuted",
            level=gate if any(mutant.operator == "empty" for mutant in own) else Level.NOTE,
            path=path,
            line=lines[0],
            related=[Location(path, line) for line in lines[1:]],
            message=f"no test runs {count(len(lines), 'line')} with mutants",
        )
