"""`--output`: further forms of a report, each written to a file."""

from collections.abc import Callable, Sequence
from pathlib import Path

import click

from couldfail.cli.options import F, files, output_options
from couldfail.core.errors import UserError

_BY_SUFFIX = {"txt": "text", "md": "markdown", "xml": "junit"}


def _target(text: str, forms: Sequence[str]) -> tuple[str, Path]:
    """Parse [FORMAT=]FILE. It is checked before the run, so that a typo does not lose the results."""
    form, _, name = text.partition("=")
    if not (form in forms and name):
        suffix = Path(text).suffix.removeprefix(".")
        form, name = _BY_SUFFIX.get(suffix, suffix), text
    if form not in forms:
        raise click.BadParameter(
            f"{text!r} names no format; write FORMAT=FILE, with one of {', '.join(forms)}"
        )
    if (file := Path(name)).is_dir() or not file.parent.is_dir():
        raise click.BadParameter(f"{name!r} is not a file in an existing folder")
    return form, file


def form_options(forms: Sequence[str]) -> Callable[[F], F]:
    def add(function: F) -> F:
        function = click.option(
            "--output",
            "-o",
            "targets",
            multiple=True,
            metavar="[FORMAT=]FILE",
            callback=lambda context, option, given: [_target(text, forms) for text in given],
            shell_complete=files,
            help="Also write the report there. Repeat it for several.",
        )(function)
        return output_options(function, forms)

    return add


def write(file: Path, text: str, mode: str = "w") -> None:
    try:
        with file.open(mode, encoding="utf-8") as stream:
            stream.write(click.unstyle(text) + "\n")
    except OSError as error:
        raise UserError("no-output", f"cannot write {file}: {error.strerror}") from None
