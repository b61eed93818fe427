"""Tells whether a test command does anything, besides starting Vitest or Jest, that each run would need again."""

from collections.abc import Iterator, Mapping, Sequence

from couldfail.languages import shell

_RUNNERS = ("vitest", "jest")
# The probe passes over these in an experiment: see LINTERS in `probe/start.cjs`.
_LINTERS = ("eslint", "prettier", "xo", "standard", "tsd", "oxlint", "stylelint", "jshint", "biome")
_INERT = ("echo", "true", "export", "set")
_FOR_OTHER_PACKAGES = ("-r", "--recursive", "-w", "--workspace", "-F", "--filter", "-C", "--dir", "--prefix")


def only_starts_a_runner(command: str, scripts: Mapping[str, str]) -> bool:
    """`scripts` are those of package.json. Any step that is not known may be a build."""
    steps = [
        shell.program(argv[0]) if argv else "?"
        for argv in _steps(command, scripts, ())
        if not _changes_nothing(argv)
    ]
    return len(steps) == 1 and steps[0] in _RUNNERS


def _changes_nothing(argv: Sequence[str]) -> bool:
    name = shell.program(argv[0]) if argv else ""
    return name in (*_LINTERS, *_INERT) or (name == "tsc" and "--noEmit" in argv)


def _steps(text: str, scripts: Mapping[str, str], callers: tuple[str, ...]) -> Iterator[Sequence[str]]:
    """Yield each command that runs, with the package's scripts opened up. One that cannot be read is empty."""
    script = shell.parse(text)
    if not script.is_sound:
        yield ()
    for command in (command for command in script.commands if command.argv):
        argv = shell.unwrap(command.argv)
        task = shell.task(argv)
        if command.redirects or not task or task.runner != "npm":
            yield () if command.redirects else argv
        elif not task.names or any(word.startswith(_FOR_OTHER_PACKAGES) for word in argv):
            yield ()
        else:
            for name in task.names:
                if name in callers or name not in scripts:
                    yield () if name in callers else (name, *task.args)  # as in `yarn jest`
                    continue
                for each in (f"pre{name}", name, f"post{name}"):
                    yield from _steps(scripts.get(each, ""), scripts, (*callers, name))
