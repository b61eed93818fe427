"""Mutation testing on its own: running mutants, showing one, and joining the reports of shards."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from couldfail.api.outcome import Outcome
from couldfail.core.errors import BadOption, UserError
from couldfail.core.model import Report
from couldfail.core.options import CheckOptions
from couldfail.core.progress import Progress
from couldfail.core.redaction import MARK
from couldfail.engine.pipeline import mutate, shards
from couldfail.engine.pipeline.checker import Checker, open_checker
from couldfail.engine.pipeline.mutate import MutateOptions
from couldfail.reports import stryker
from couldfail.system import repo_paths
from couldfail.system.state import write_atomically

TEST_SECONDS = 120  # when a test counts as hanging, as there is no budget to go by


@dataclass(frozen=True)
class MutationRun:
    """Which mutants to run, where, and what to do with their score."""

    paths: Sequence[Path] = ()  # with no base, these are mutated whole
    only: tuple[str, ...] = ()  # ids
    shard: tuple[int, int] | None = None  # K of N
    scheduler: str | None = None  # a Dask cluster's address
    fail_under: float | None = None
    stryker_file: Path | None = None


def run_mutants(options: CheckOptions, run: MutationRun, progress: Progress | None = None) -> Outcome:
    with opened(options, run, progress) as (checker, wanted):
        if run.scheduler:
            from couldfail.engine.pipeline import cluster

            report = cluster.mutate(checker, wanted, run.scheduler, _flags_for_shards(options))
        else:
            report = mutate.mutate(checker, wanted)
        if run.stryker_file:
            write_stryker(run.stryker_file, report, checker)
        return Outcome(report, checker.config.fail_on, checker.change.files)


def patch_of(mutant_id: str, options: CheckOptions, paths: Sequence[Path]) -> str:
    """Return one mutant as a diff. It runs nothing."""
    with opened(options, MutationRun(paths, only=(mutant_id,))) as (checker, wanted):
        [[mutant]] = mutate.choose_mutants(checker, wanted)[0].values()
        return mutant.result().diff


def merge(files: Sequence[Path], fail_under: float | None, stryker_file: Path | None) -> Outcome:
    """Join the JSON reports of all the shards of one run."""
    report = shards.merge([shards.read(file) for file in files], fail_under)
    if stryker_file:
        one_per_file = {mutant.path: mutant for mutant in report.mutants if MARK not in mutant.diff}
        with open_checker(CheckOptions(base="HEAD")) as checker:
            if not all(checker.change.repository.applies(mutant.diff) for mutant in one_per_file.values()):
                raise UserError(
                    "bad-shard",
                    "--stryker needs the source, and this work tree is not the one that was mutated",
                )
            write_stryker(stryker_file, report, checker)
    return Outcome(report)


@contextlib.contextmanager
def opened(
    options: CheckOptions, run: MutationRun, progress: Progress | None = None
) -> Iterator[tuple[Checker, MutateOptions]]:
    """Open a checker on the files to mutate, with this command's defaults: the whole suite, and no budget."""
    if run.scheduler and (run.shard or run.only):
        raise BadOption("--scheduler makes its own shards, of all the mutants")
    is_whole = bool(run.paths) and not options.base
    wanted = MutateOptions(
        tuple(map(_in_repository, run.paths)), is_whole, run.shard, run.only, run.fail_under
    )
    options = replace(
        options,
        base="HEAD" if is_whole else options.base,
        full=True,
        test_timeout=options.test_timeout or TEST_SECONDS,
        budget=math.inf if options.budget is None else options.budget,
        cache=False if run.only else options.cache,
    )
    with open_checker(options, progress) as checker:
        mutate.limit_to_files(checker, wanted)
        yield checker, wanted


def _in_repository(path: Path) -> str:
    if (inside := repo_paths.here().relative(str(path.absolute()))) is None:
        raise BadOption(f"{path} is outside the repository")
    return inside


def _flags_for_shards(options: CheckOptions) -> list[str]:
    given = {"budget": options.budget, "jobs": options.jobs}
    flags = [f"--{name}={value}" for name, value in given.items() if value is not None]
    return [*flags, "--no-cache"] if options.cache is False else flags


def write_stryker(file: Path, report: Report, checker: Checker) -> None:
    write_atomically(file, stryker.render(report, lambda path: checker.change.read("new", path)).encode())
