"""The command line: loads only the command that was asked for, and sorts failures into exit codes."""

import errno
import io
import os
import signal
import sys
from importlib import import_module
from types import FrameType
from typing import NoReturn

import click

from couldfail import __version__
from couldfail.api.hooks import refuse_if_only_for_the_owner
from couldfail.core.errors import NotMeasured, UserError
from couldfail.core.redaction import safe

COMMANDS = (
    "check",
    "mutate",
    "suggest",
    "merge",
    "challenge",
    "done",
    "backtest",
    "audit",
    "review",
    "rules",
    "judge",
    "install",
    "uninstall",
    "doctor",
    "log",
    "run",
    "hook",
    "mcp",
    "init",
    "gate",
    "comment",
    "rerun",
    "schema",
    "explain",
    "demo",
    "completion",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"couldfail.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            import difflib

            close = difflib.get_close_matches(args[0], [*COMMANDS, "--help", "--version"], 1)
            ctx.fail(f"there is no command {args[0]!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="couldfail")
def couldfail() -> None:
    """An agent says the tests pass. Find out whether that green could have been red.

    Start with `couldfail demo`, or with `couldfail check` in a git repository.
    """


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt


def _fail(status: int, message: str) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and change the status
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    click.echo(f"couldfail: {safe(message)}", err=True)
    sys.exit(status)


def _lack_of_room(error: Exception) -> str | None:
    """The cause, if the error is a full or read-only disk.

    It goes by the error's text, which is all that `shutil.copytree` and SQLite keep of the cause.
    """
    causes = [*map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)), "disk is full"]
    is_of_files = isinstance(error, OSError) or type(error).__module__ == "sqlite3"
    cause = next((cause for cause in causes if is_of_files and cause in str(error)), None)
    return str(error) if cause and getattr(error, "errno", None) else cause


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupt)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        refuse_if_only_for_the_owner(sys.argv[1:])
        sys.exit(couldfail.main(prog_name="couldfail", standalone_mode=False))
    except click.ClickException as error:
        error.show(said := io.StringIO())
        click.echo(safe(said.getvalue()), err=True, nl=False)
        sys.exit(2)
    except (click.Abort, KeyboardInterrupt):
        _fail(130, "interrupted")
    except (UserError, NotMeasured) as error:
        _fail(2, str(error))
    except MemoryError:
        _fail(2, "out of memory; give it more, or a smaller job [no-memory]")
    except Exception as error:
        if cause := _lack_of_room(error):
            advice = "free some space, or point TMPDIR or COULDFAIL_HOME at a folder that you can write"
            _fail(2, f"{cause}; {advice} [no-space]")
        if os.environ.get("COULDFAIL_DEBUG"):
            import traceback

            sys.exit(safe(traceback.format_exc()))
        _fail(
            70, f"internal error in {__version__}: {error!r}; set COULDFAIL_DEBUG=1 for a traceback to report"
        )
