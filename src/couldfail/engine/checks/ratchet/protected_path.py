"""A file that the base's configuration protects was touched."""

from collections.abc import Iterator

from couldfail.change.roles import matches
from couldfail.core.model import Finding, Level
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.ratchet.shared import digest


def find(context: CheckContext) -> Iterator[Finding]:
    for file in context.change.files:
        paths = [version.path for version in file.versions if matches(context.config.protected, version.path)]
        if paths:
            yield Finding(
                rule="protected-path",
                level=Level.WARNING,
                path=file.path,
                side="new" if file.new else "old",
                message=f"{paths[0]} is protected, and was {file.status}",
                subject=digest(file.status, file.new.mode if file.new else "", file.data("new")),
                help="undo the edit, or have the path's owner accept it",
                reproduce=context.command("check", "--static"),
            )
