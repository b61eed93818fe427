"""GitHub workflows and composite actions. A step runs under `bash -e`; only `shell: bash` adds pipefail."""

import re
from typing import Any

from couldfail.change.tooling.documents import line_of, listed, load_yaml, scalar, table
from couldfail.change.tooling.units import Mask, Piece, Read, Unit, within
from couldfail.languages.shell import Options, Task

EXPERIMENTAL = re.compile(
    r"(?i)experiment|nightly|canary|unstable|upstream|pre-?release|(?<![a-z])(beta|alpha|dev|next|tip|optional)\b"
)
_EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}", re.DOTALL)
_ON_CHANGE = {"push", "pull_request", "pull_request_target", "merge_group", "workflow_run"}
_ACTIONS = {
    "golangci/golangci-lint-action": "golangci-lint run",
    "pre-commit/action": "pre-commit run",
    "j178/prek-action": "pre-commit run",
    "astral-sh/ruff-action": "ruff check",
    "chartboost/ruff-action": "ruff check",
    "jakebailey/pyright-action": "pyright",
    "cypress-io/github-action": "cypress run",
}
_OPT_IN = re.compile(
    r"github\.event_name *== *'(?!push|pull_request|merge_group|workflow_run)|(failure|cancelled)\(\)"
    r"|contains\( *github\.event\.[\w.*]*(labels|message|title|body)|(vars|github\.event\.inputs)\.\w+ *(==|$)"
    r"|startswith\( *github\.ref, *'refs/tags|github\.ref_type *== *'tag'"
)
_FAILS = re.compile(r"exit +[^0\s]|setFailed|\bfalse\b|^ *(test|\[\[?) ", re.MULTILINE)


def units(path: str, read: Read, args: tuple[str, ...]) -> dict[str, Unit]:
    text = read(path)
    workflow = load_yaml(text)
    if "runs" in workflow:
        return {"": Unit(f"`{path}`", _Job(path, text, {}, "", table(workflow, "runs")).pieces())}
    found = {}
    for name, job in table(workflow, "jobs").items():
        title = f"{name} {scalar(table(job).get('name'))}"
        pieces = _Job(path, text, workflow, name, table(job)).pieces()
        found[name] = Unit(f"the `{name}` job", pieces, True, bool(EXPERIMENTAL.search(title)))
    events = workflow.get("on")
    names = [*events] if isinstance(events, dict) else [scalar(event) for event in listed(events)]
    if args or _ON_CHANGE.intersection(names):
        return found
    if "workflow_call" in names:
        return {}  # its jobs count where they are called
    off = Mask(
        "its workflow does not run on a push or a pull request",
        path,
        line_of([*names, ""][0]),
        never_runs=True,
    )
    for unit in found.values():
        for piece in unit.pieces:
            piece.mask = off
    return found


def _constant(value: Any) -> str:
    return _EXPRESSION.sub(r"\1", scalar(value)).strip().lower()


def _is_opt_in(condition: str) -> bool:
    """Whether a condition is false for an ordinary push or pull request."""
    if re.search(r"!(?!=)|\([^()]*\|\|", condition):
        return False  # negated, or nested: not evaluated
    return all(
        any(_OPT_IN.match(term.strip(" (")) for term in way.split("&&")) for way in condition.split("||")
    )


class _Job:
    def __init__(
        self, path: str, text: str, workflow: dict[str, Any], name: str, job: dict[str, Any]
    ) -> None:
        self.path, self.text, self.name, self.job = path, text, name, job
        self.defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
        self.env = table(workflow, "env") | table(job, "env")
        self.steps = [table(step) for step in listed(job.get("steps"))]

    def pieces(self) -> list[Piece]:
        pieces = []
        for step in self.steps or [self.job]:
            if piece := self.action(step) if "uses" in step else self.script(step):
                piece.mask = self.mask(self.job, "job") or self.mask(step, "step")
                pieces.append(piece)
        return pieces

    def action(self, step: dict[str, Any]) -> Piece | None:
        uses, inputs = scalar(step["uses"]), table(step, "with")
        name = uses.partition("@")[0]
        if name in _ACTIONS:
            return Piece(self.path, line_of(uses), f"{_ACTIONS[name]} $FILES")
        if command := scalar(inputs.get("command") or inputs.get("run")):  # a retry, or a virtual display
            prefix = "cargo " if name.endswith("/cargo") else ""
            return Piece(
                self.path, line_of(command), prefix + _EXPRESSION.sub("$CI", command), "", Options(True)
            )
        return Piece(self.path, line_of(uses), Task("action", (name,)))

    def script(self, step: dict[str, Any]) -> Piece | None:
        step = self.defaults | step
        run, shell = scalar(step.get("run")), scalar(step.get("shell"))
        if not run or shell.startswith(("python", "node")):
            return None
        if "{0}" in shell:
            options = Options().after(shell.split())
        else:  # PowerShell keeps a program's status through a pipe, as pipefail does
            is_windows = "windows" in scalar(self.job.get("runs-on"))
            options = Options(True, shell != "sh" and (bool(shell) or is_windows))
        env = {key: scalar(value) for key, value in (self.env | table(step, "env")).items()}
        known = {key: value for key, value in env.items() if "$" not in value}
        text = _EXPRESSION.sub(lambda match: known.get(match[1].removeprefix("env."), "$CI"), run)
        folder = within("", _EXPRESSION.sub("$CI", scalar(step.get("working-directory"))))
        return Piece(self.path, line_of(run), text, folder, options, variables=known)

    def mask(self, holder: dict[str, Any], what: str) -> Mask | None:
        condition, tolerance = holder.get("if"), holder.get("continue-on-error")
        if re.fullmatch(r"false|0|false *&&[^|]*|[^|]*&& *false", _constant(condition)):
            return Mask(f"its {what} has `if: false`", self.path, line_of(condition), never_runs=True)
        if _is_opt_in(_constant(condition)):
            reason = f"its {what} runs only if `{scalar(condition)}`"
            return Mask(reason, self.path, line_of(condition), never_runs=True)
        if _constant(tolerance) != "true":  # an expression picks out some of a matrix
            return None
        outcome = f"needs.{self.name}.result" if what == "job" else f"steps.{holder.get('id')}.outcome"
        readers = [step for step in self.steps if outcome in " ".join(map(scalar, step.values()))]
        if any(
            _FAILS.search(scalar(step.get("run") or table(step, "with").get("script"))) for step in readers
        ):
            return None
        return Mask(
            f"its {what} has `continue-on-error`", self.path, line_of(tolerance), outcome not in self.text
        )
