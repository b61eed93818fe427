"""GitLab jobs. Their lines run in one shell, with `set -eo pipefail`."""

from typing import Any

from couldfail.change.tooling.documents import Reference, line_of, listed, load_yaml, scalar, table
from couldfail.change.tooling.readers.github import EXPERIMENTAL
from couldfail.change.tooling.units import Mask, Piece, Read, Unit
from couldfail.core.screening import Allowance
from couldfail.languages.shell import Options, Task

_DEEPEST = 6


def units(path: str, read: Read, args: tuple[str, ...]) -> dict[str, Unit]:
    own = load_yaml(read(path))
    document, found, allowance = dict(own), {}, Allowance()
    for entry in listed(own.get("include")):
        name = scalar(entry) or scalar(next(iter(table(entry).values()), ""))
        call = Task("include", (name.lstrip("/"),))
        found[f"include {name}"] = Unit(f"`{name}`", [Piece(path, line_of(name), call)])
        document = load_yaml(read(name.lstrip("/"))) | document
    for name in own:
        job = _extended(document, name, 0, allowance)
        if name.startswith(".") or "script" not in job:
            continue
        job = {"before_script": document.get("before_script")} | table(document, "default") | job
        variables = table(document, "variables") | table(job, "variables")
        known = {
            key: value for key, value in variables.items() if isinstance(value, str) and "$" not in value
        }
        script = _lines(document, job["script"], 0, allowance)
        before = "".join(f"{line}\n" for line in _lines(document, job.get("before_script"), 0, allowance))
        start = line_of(script[0]) if script else 1
        text = ""
        for line in script:  # blank lines keep each command on its own line of the file
            text += "\n" * (line_of(line) - start - text.count("\n")) + line.rstrip("\n") + "\n"
        first = start - before.count("\n")
        pieces = [Piece(path, first, before + text, "", Options(True, True), _mask(path, job), known)]
        for line in _lines(document, job.get("after_script"), 0, allowance):
            mask = Mask("a failure in `after_script` does not fail the job", path, line_of(line))
            pieces.append(Piece(path, line_of(line), line, mask=mask))
        found[name] = Unit(f"the `{name}` job", pieces, True, bool(EXPERIMENTAL.search(name)))
    return found


def _extended(document: dict[str, Any], name: str, depth: int, allowance: Allowance) -> dict[str, Any]:
    allowance.spend()
    job, inherited = table(document, name), dict[str, Any]()
    for parent in listed(job.get("extends")) if depth < _DEEPEST else ():
        inherited |= _extended(document, scalar(parent), depth + 1, allowance)
    return inherited | job


def _lines(document: dict[str, Any], value: Any, depth: int, allowance: Allowance) -> list[str]:
    allowance.spend(scalar(value))
    if isinstance(value, Reference) and value:
        value = table(document, *map(scalar, value[:-1])).get(scalar(value[-1]))
    if not isinstance(value, list) or depth > _DEEPEST:
        return [value] if isinstance(value, str) else []
    return [line for item in value for line in _lines(document, item, depth + 1, allowance)]


def _mask(path: str, job: dict[str, Any]) -> Mask | None:
    cases = [job | table(rule) for rule in listed(job.get("rules"))] or [job]
    running = [case for case in cases if case.get("when") not in ("never", "manual")]
    if not running:
        when = cases[0]["when"]
        return Mask(f"its job has `when: {when}`", path, line_of(when), never_runs=True)
    tolerances = [case.get("allow_failure") for case in running]
    codes = [code for code in listed(table(tolerances[0]).get("exit_codes")) if code == "1"]
    if codes or all(scalar(tolerance).lower() == "true" for tolerance in tolerances):
        return Mask("its job has `allow_failure`", path, line_of([*codes, *tolerances][0]))
    return None
