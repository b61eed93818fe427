"""Suggests the tests that surviving mutants show to be missing."""

from couldfail.api.mutate import MutationRun, opened, write_stryker
from couldfail.api.outcome import Outcome
from couldfail.core.errors import UserError
from couldfail.core.options import CheckOptions
from couldfail.core.progress import Progress
from couldfail.engine.pipeline.suggest import suggest


def suggest_tests(
    options: CheckOptions,
    run: MutationRun,
    progress: Progress | None = None,
    *,
    blank: bool = False,
    apply: bool = False,
) -> Outcome:
    """With `blank`, each test leaves its expected value out. Only `apply` writes to the work tree."""
    with opened(options, run, progress) as (checker, wanted):
        report = suggest(checker, wanted, blank=blank)
        if run.stryker_file:
            write_stryker(run.stryker_file, report, checker)
        patch = "".join(suggestion.diff for suggestion in report.suggestions)
        if apply and patch and not checker.change.repository.apply(patch):
            raise UserError(
                "not-applied", "nothing was written, as a test file changed meanwhile; run this again"
            )
        # Survivors are what it was asked about, so they fail it only against a floor. No score at all does too.
        is_gated = run.fail_under is not None or report.score is None
        return Outcome(report, "unproven" if is_gated else "refuted", checker.change.files)
