"""The flags of the commands that read transcripts."""

import re
import time
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from couldfail.api.hooks import CLIENTS
from couldfail.cli.options import F, files

_UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


class DateOrAge(click.ParamType):  # type: ignore[type-arg]  # generic only in the newest click
    name = "WHEN"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        if ago := re.fullmatch(r"(\d{1,6}) ?([mhdw])", value):
            return time.time() - int(ago[1]) * _UNITS[ago[2]]
        try:
            return datetime.fromisoformat(value).timestamp()
        except (ValueError, OverflowError):
            self.fail(f"{value!r} is neither a date such as 2026-01-31 nor an age such as 7d", param, ctx)


def transcript_options(function: F) -> F:
    """Add the flags that choose sessions, named as the fields of `SessionFilter`."""
    for option in (
        click.option(
            "--client",
            "clients",
            type=click.Choice(CLIENTS),
            multiple=True,
            default=CLIENTS,
            help="Only this client's sessions.",
        ),
        click.option(
            "--project",
            metavar="DIR",
            shell_complete=files,
            help="Only sessions in this folder, or with this in its name.",
        ),
        click.option("--since", type=DateOrAge(), help="From a date, or an age such as 7d."),
        click.argument("paths", nargs=-1, type=click.Path(path_type=Path), metavar="[PATH]..."),
    ):
        function = option(function)
    return function
