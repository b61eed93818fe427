"""Reads what `cargo test` printed."""

import os
import posixpath
import re

from msgspec import Struct

from couldfail.engine.runners.base import Outcome, Run, TestResult
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.event_lines import event_of

DOCTEST = "::doctest of "
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_SECTION = re.compile(r"(?m)^ +(?:Running .*\((.+)\)|Doc-tests .*)$")
_RESULT = re.compile(r"(?m)^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)")
_DOCTEST = re.compile(r"(.+\.rs) - (.*?) ?\(line (\d+)\)")
_ERROR = re.compile(r"(?m)^error(?:\[E\d+\])?: .*\n +--> (.+?):\d+:\d+\n(?:.+\n){0,8}")


class _Target(Struct):
    src_path: str


class _Artefact(Struct):
    target: _Target
    executable: str | None = None


def read(text: str, run: Run, namer: Namer, names: dict[str, str]) -> list[str]:
    """Fill in a run, and return the test binaries that were built. `names` gains libtest's name for each id."""
    began = re.findall(r"(?m)^couldfail-began (.*)", text)
    folder = namer.relative(began[-1]) if began else ""
    run.reached_runner = bool(began) and '"reason":' in text
    run.finished = run.reached_runner and len(began) == text.count("\ncouldfail-ended\n")
    roots = _crate_roots(text, namer)
    if '"build-finished","success":false' in text:
        run.unbuilt = True
        for error in _ERROR.finditer(text):
            namer.broken(namer.relative(error[1], folder), error[0], folder, is_build_error=True)
    parts = _SECTION.split(text)[1:]
    for binary, output in zip(parts[::2], parts[1::2], strict=True):
        root = next(
            (path for name, path in roots.items() if binary and name.endswith(posixpath.basename(binary))), ""
        )
        _read_binary(output, root, folder, namer, names)
        if "\nrunning " in output and "\ntest result: " not in output:  # it aborted, exited or was stopped
            run.finished = False
            if not run.timed_out and root:
                namer.add(root, "the test binary", None, "unfinished")
    return list(roots)


def _crate_roots(text: str, namer: Namer) -> dict[str, str]:
    """Return the source file that each test binary was built from."""
    lines = (line for line in text.split("\n")[:-1] if line.startswith('{"reason":"compiler-artifact"'))
    artefacts = (event_of(line, _Artefact) for line in lines)
    return {
        each.executable: namer.relative(each.target.src_path)
        for each in artefacts
        if each and each.executable
    }


def _read_binary(output: str, root: str, folder: str, namer: Namer, names: dict[str, str]) -> None:
    """Add the results that one test binary printed, or the doctests did."""
    for name, word in _RESULT.findall(output):
        if doctest := _DOCTEST.fullmatch(name):
            path = namer.relative(doctest[1], folder)
            test = namer.add(path, DOCTEST[2:] + doctest[2], None, _OUTCOMES[word])
        else:
            path, titles = _home(root, name.split("::"), namer)
            written = namer.find(path, titles) or namer.find(path, titles[:-1])
            test = namer.add(path, ".".join(titles), written, _OUTCOMES[word])
            names[test.id] = name
        if test.is_red:
            _explain(test, name, output, folder, namer)


def _explain(test: TestResult, name: str, output: str, folder: str, namer: Namer) -> None:
    said = re.search(rf"(?s)---- {re.escape(name)} stdout ----\n(.*?)(?=\n---- |\nfailures:|\Z)", output)
    if not said:
        return
    message = re.sub(r"thread .*? panicked at (\S+:\n)?|note: run with .*", "", said[1])
    is_assertion = (
        "assertion" in message
        or "did not panic" in message
        or f"at {posixpath.relpath(test.file or '.', folder or '.')}" in said[1]
    )
    namer.explain(test, "panic", message, said[1], folder, is_assertion=is_assertion)


def _home(root: str, words: list[str], namer: Namer) -> tuple[str, list[str]]:
    """The file that holds a test, and its name within that."""
    path, folder = root, posixpath.dirname(root)
    while len(words) > 1:
        places = (posixpath.join(folder, f"{words[0]}.rs"), posixpath.join(folder, words[0], "mod.rs"))
        is_inline = any(test.name.startswith(f"{words[0]}.") for test in namer.written(path))
        if is_inline or not (
            found := next((each for each in places if os.path.isfile(namer.tree / each)), None)
        ):
            break
        path, folder, words = found, posixpath.join(folder, words[0]), words[1:]
    return path, words
