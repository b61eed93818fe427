"""`couldfail done`."""

import getpass
from pathlib import Path
from typing import Any

import click

from couldfail.cli.options import change_options, output_options, wants_colour
from couldfail.cli.output import Output
from couldfail.cli.verdicts import (
    acceptance_options,
    acceptances,
    done_options,
    take,
    verdict_options,
)
from couldfail.core import config
from couldfail.core.errors import UserError
from couldfail.core.model import Finding, Level, Report, verdict_of
from couldfail.core.redaction import safe
from couldfail.core.words import count, some
from couldfail.engine.done import evidence, lint, reading, scaffold, sources
from couldfail.engine.done.approvals import ApprovalStore
from couldfail.engine.done.criteria import Definition
from couldfail.engine.pipeline import done
from couldfail.engine.pipeline.check import CRITERIA, HELD_OUT, examine
from couldfail.engine.pipeline.checker import Options, open_checker
from couldfail.reports import json, terminal
from couldfail.reports.progress import status_line
from couldfail.system import repo_paths
from couldfail.system.state import write_atomically

_FILE = click.Path(dir_okay=False, path_type=Path)
_file_argument = click.argument("file", type=_FILE, required=False)


@click.group("done")
def command() -> None:
    """Write down what done means, and verify it after the work.

    FILE is done.toml, or a Markdown file with a fenced `done` block.
    """


def _place() -> repo_paths.RepoPaths:
    """Writing and linting need no repository."""
    return repo_paths.around(".") or repo_paths.RepoPaths(str(Path.cwd()), "", "")


@command.command()
@_file_argument
def init(file: Path | None) -> int:
    """Write a first criterion, to fill in."""
    scaffold.write(file := file or Path(_place().root, sources.DEFAULT))
    click.echo(safe(f"Wrote {file}. Fill it in, then run `couldfail done lint`, and commit or pin it."))
    return 0


def _linted(file: Path | None) -> tuple[Definition, list[Finding]]:
    place = _place()

    def read(path: str) -> bytes | None:
        return Path(place.root, path).read_bytes() if Path(place.root, path).is_file() else None

    path = (
        sources.name_of(place, file)
        if file
        else config.load(read, "in the work tree").done or sources.DEFAULT
    )
    definition, problems = reading.read(path, sources.on_disk(place, path))
    return definition, [
        Finding(
            rule="criterion-flawed",
            level=Level.ERROR if is_error else Level.WARNING,
            path=path,
            line=line,
            message=message,
        )
        for line, message, is_error in sorted([*problems, *lint.problems(definition, Path(place.root), read)])
    ]


def _listed(findings: list[Finding]) -> str:
    return safe("\n".join(f"{f.path}:{f.line}: {f.level}: {f.message}" for f in findings))


@command.command("lint")
@_file_argument
@output_options
def lint_(file: Path | None, form: str, color: str) -> int:
    """Find faults in the criteria, without running them.

    These are missing parts, checks that cannot fail, and evidence that does not fit. Exits 1 on an error.
    """
    definition, findings = _linted(file)
    fine = f"{count(len(definition.criteria), 'criterion', 'criteria')} in {safe(definition.path)}, and no fault found."
    report = Report(verdict=verdict_of(findings), static=True, findings=findings)
    click.echo(json.render(report) if form == "json" else _listed(findings) or fine)
    return int(any(finding.level is Level.ERROR for finding in findings))


@command.command()
@_file_argument
@click.option("--drop", is_flag=True, help="Take the pin away, when the work has landed.")
def pin(file: Path | None, drop: bool) -> int:
    """Store the criteria outside the repository.

    The files that implement their checks are stored too, so the work cannot change what judges it.
    """
    if drop:
        click.echo(
            "Dropped the pin." if ApprovalStore(repo_paths.here()).unpin() else "Nothing was pinned here."
        )
        return 0
    definition, findings = _linted(file)
    if errors := [finding for finding in findings if finding.level is Level.ERROR]:
        raise UserError("bad-done", f"nothing was pinned:\n{_listed(errors)}")
    with open_checker(Options(base="HEAD")) as checker:
        files = done.pin(checker, definition)
    number = count(len(definition.criteria), "criterion", "criteria")
    click.echo(
        safe(
            f"Pinned {number} at {checker.change.base.commit[:12]}"
            + (f", with {some(files, 8)}." if files else ".")
        )
    )
    return 0


@command.command()
@_file_argument
@change_options
@click.option("--only", multiple=True, metavar="ID", help="Verify this criterion alone.")
@done_options
@acceptance_options
@verdict_options
def verify(file: Path | None, only: tuple[str, ...], **flags: Any) -> int:
    """Run each criterion's check, and keep the evidence.

    Each runs on the work tree and on the base. Exits as `check` does.
    """
    output, accepted, settings = Output(flags), acceptances(flags), take(flags, "test_timeout")
    options = done.options_for(file, Options(**flags, settings=settings))
    with status_line() as progress, open_checker(options, progress) as checker:
        if file or only or not checker.held_out or Path(checker.place.root, sources.DEFAULT).exists():
            done.definition_of(checker, only)
        report = examine(checker, accepted, only=(HELD_OUT, CRITERIA))
    return output.show(report, checker.config.fail_on, checker.change.files)


@command.command()
@_file_argument
@click.option(
    "--evidence",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where the evidence was kept.",
)
@output_options
def status(file: Path | None, folder: Path | None, form: str, color: str) -> int:
    """Show the kept evidence, and whether it is stale. It runs nothing, and exits as `verify` would."""
    with open_checker(done.options_for(file, Options(base="HEAD", evidence=folder))) as checker:
        top, snapshot = checker.verifier.evidence_folder, checker.change.snapshot
        results = [
            evidence.standing(top, criterion, snapshot) for criterion in done.definition_of(checker).criteria
        ]
    text = (
        json.render({"schema": 1, "snapshot": snapshot, "criteria": results})
        if form == "json"
        else terminal.criteria(results)
    )
    click.echo(text, color=wants_colour(color))
    statuses = {result.status for result in results}
    return 1 if "fails" in statuses else 0 if statuses == {"holds"} else 3


@command.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--file", type=_FILE, help="The file of criteria. Default: done.toml.")
@click.option("--by", metavar="NAME", help="Who approves. Default: git's user.")
def approve(ids: tuple[str, ...], file: Path | None, by: str | None) -> int:
    """Approve a criterion that waits for a person.

    The approval holds for the work tree as it is now. For pixels, its picture becomes the baseline.
    """
    with open_checker(done.options_for(file, Options(base="HEAD"))) as checker:
        definition, change, shelf = (
            done.definition_of(checker, ids),
            checker.change,
            ApprovalStore(checker.place),
        )
        waiting = [
            criterion for criterion in definition.criteria if criterion.check.kind in ("person", "pixels")
        ]
        if len(waiting) != (len(set(ids)) or 1):
            names = ", ".join(criterion.id for criterion in waiting) or "there is none"
            raise UserError("bad-criterion", f"name a criterion that needs a person or a baseline: {names}")
        user = (change.repository.ask("config", f"user.{key}") for key in ("name", "email"))
        by = by or " ".join(filter(None, user)) or getpass.getuser()
        for criterion in waiting:
            picture = (
                done.picture(checker, definition, criterion) if criterion.check.kind == "pixels" else None
            )
            shelf.approve(criterion, change.snapshot, by, picture)
            click.echo(safe(f"{by} approved {criterion.id} for snapshot {change.snapshot[:12]}."))
            if picture:
                kept = shelf.picture_file(shelf.approvals(criterion)[-1])
                if criterion.check.baseline:
                    (kept := change.root / criterion.check.baseline).parent.mkdir(parents=True, exist_ok=True)
                    write_atomically(kept, picture)
                click.echo(safe(f"Its baseline is {kept}"))
    return 0
