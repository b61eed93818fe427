"""A screenshot test whose expected picture nobody has approved."""

from collections.abc import Iterator

from couldfail.change.lineage import lineage
from couldfail.core.model import Finding, Level
from couldfail.engine.checks.base import CheckContext


def find(context: CheckContext) -> Iterator[Finding]:
    """Playwright writes a missing picture on its first run, and passes from the second on."""
    change = context.change
    for path, test in lineage(change).edited:
        name = path.rpartition("/")[2]
        if "toHaveScreenshot" in test.names and not any(
            name in each and each.endswith(".png") for each in change.paths("old")
        ):
            is_added = any(name in file.path and file.path.endswith(".png") for file in change.files)
            yield Finding(
                rule="baseline-self-written",
                level=Level.WARNING,
                path=path,
                line=test.line,
                message=f"{test.name} compares with a picture that "
                + ("this change took of its own work" if is_added else "its first run will take"),
                help="have a person look at the picture, and assert the behaviour by role and state",
                reproduce=context.command("check", "--static"),
            )
            return
