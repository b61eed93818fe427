"""Reads what `go test -json` printed."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec import Struct

from couldfail.engine.runners.base import Outcome, Run
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.event_lines import Seconds, event_of
from couldfail.languages.tests import TestCase

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped", "run": "unfinished"}
_COMPILE_ERROR = re.compile(r"(?m)^(\S+\.go):\d+:\d+: .*")


class _Event(Struct, rename="pascal"):
    action: str = ""
    package: str | None = None
    test: str = ""
    output: str = ""
    elapsed: Seconds = 0.0


@dataclass
class _State:
    """What is known so far of a test, or of a package."""

    output: list[str] = field(default_factory=list)
    action: str = "run"
    seconds: float = 0


def read(text: str, run: Run, namer: Namer, path_of: Callable[[str], str]) -> None:
    """Fill in a run. `path_of` gives the folder of a package."""
    began = re.findall(r"(?m)^couldfail-began (.*)", text)
    run.reached_runner = bool(began)
    run.finished = bool(began) and len(began) == text.count("\ncouldfail-ended\n")
    tests, build_output = _gather(text)
    _add_results(tests, namer, path_of)
    if re.search(r"\[(build|setup) failed\]", text) or (run.status and not tests):
        for error in _COMPILE_ERROR.finditer(build_output):
            folder = namer.relative(began[-1]) if began else ""
            namer.broken(namer.relative(error[1], folder), error[0], folder, is_build_error=True)
    run.finished &= not run.having("unfinished")


def _gather(text: str) -> tuple[dict[tuple[str, str], _State], str]:
    """Return each test by package and name ("" for the package itself), and the output that belongs to none."""
    tests: dict[tuple[str, str], _State] = {}
    others = []
    for line in text.split("\n"):
        event = event_of(line, _Event) if line.startswith("{") else _Event(output=line + "\n")
        if event is None:
            continue
        if event.package is None:
            others.append(event.output)
            continue
        seen = tests.setdefault((event.package, event.test), _State())
        seen.output.append(event.output)
        if event.action in _OUTCOMES:
            seen.action, seen.seconds = event.action, event.elapsed
    return tests, "".join(others)


def _add_results(tests: dict[tuple[str, str], _State], namer: Namer, path_of: Callable[[str], str]) -> None:
    parents = {(package, name.rpartition("/")[0]) for package, name in tests if "/" in name}
    with_red_tests = {
        package for (package, name), seen in tests.items() if name and seen.action in ("fail", "run")
    }
    for (package, name), seen in tests.items():
        folder, output = path_of(package), "".join(seen.output)
        if not name:
            if seen.action == "fail" and "failed]" not in output and package not in with_red_tests:
                _add_package_failure(folder, output, namer)
            continue
        said = _without_markers(output)
        if (package, name) in parents and not said:
            child = next(other for each, other in tests if each == package and other.startswith(f"{name}/"))
            # A parent with nothing of its own to say: a failing subtest stands for it, as do its table's rows.
            if seen.action != "pass" or _locate(folder, child, namer)[1] is _locate(folder, name, namer)[1]:
                continue
        _add_test(folder, name, seen, said, namer)


def _without_markers(output: str) -> str:
    """Return a test's own output, without lines such as `=== RUN` and `--- FAIL`."""
    return "\n".join(line.strip() for line in output.splitlines() if not re.match(r"\s*(===|---) ", line))


def _add_package_failure(folder: str, output: str, namer: Namer) -> None:
    """Blame the first test file for a package that failed outside its tests, as in `TestMain`."""
    files = _test_files(folder, namer)
    namer.broken(files[0] if files else posixpath.join(folder, ""), output, folder)


def _add_test(folder: str, name: str, seen: _State, said: str, namer: Namer) -> None:
    path, written, row = _locate(folder, name, namer)
    test = namer.add(path, written.name if written else name, written, _OUTCOMES[seen.action], row)
    test.seconds = seen.seconds
    if test.outcome in ("failed", "skipped"):
        error = "panic" if "panic:" in said else ""
        namer.explain(test, error, said, said, folder, is_assertion=test.is_red and not error)
        test.frames = test.frames[-1:]  # later lines are further failures, and no callers


def _test_files(folder: str, namer: Namer) -> list[str]:
    return [posixpath.join(folder, file.name) for file in sorted((namer.tree / folder).glob("*_test.go"))]


def _locate(folder: str, name: str, namer: Namer) -> tuple[str, TestCase | None, str]:
    """Return the file and the written test that a result comes from, and the rest of the result's name."""
    paths, words = _test_files(folder, namer), name.split("/")
    for end in range(len(words), 0, -1):
        for path in paths:
            wanted = (".".join(words[:end]), ".".join(words[1:end]))
            for test in namer.written(path):
                spelled = test.name.replace(" ", "_").replace("/", ".")
                if spelled == wanted[0] or (
                    end == 2 and spelled.partition(".")[2] == wanted[1] and not spelled.startswith("Test")
                ):
                    return path, test, "/".join(words[end:])
    return paths[0] if paths else folder, None, ""
