"""Tells the agent the definition of done when a session starts, without the held-out criteria."""

from pathlib import Path

from couldfail.agents.hooks.hook_call import HookCall
from couldfail.core import config as configuration
from couldfail.core.config import Config
from couldfail.core.errors import UserError
from couldfail.engine.done import sources
from couldfail.engine.done.criteria import Criterion, Definition
from couldfail.system import quick_git
from couldfail.system.repo_paths import RepoPaths


def _task(repo: RepoPaths, commit: str) -> tuple[Config, Definition | None]:
    def read(path: str) -> bytes | None:
        return quick_git.ask(repo.root, "cat-file", "blob", f"{commit or 'HEAD'}:{path}")

    try:
        config = configuration.load(read, "")
        return config, sources.trusted(repo, config, read)
    except UserError:  # `check` reports the error
        return Config(), None


def has_a_task(hook: HookCall, commit: str) -> bool:
    config, definition = _task(hook.repo, commit)
    return bool(definition or config.held_out)


def held_out_folders(repo: RepoPaths) -> list[str]:
    from couldfail.engine.done import held_out

    config, definition = _task(repo, "HEAD")
    named = [
        config.held_out,
        *(criterion.check.held_out for criterion in (definition.criteria if definition else ())),
    ]
    return [str(held_out.folder(Path(repo.root), name)) for name in named if name]


def _described(criterion: Criterion) -> str:
    check = criterion.check
    steps = ", ".join(map(str, check.browser or ()))
    how = check.command or " ".join(check.tests or ()) or steps or "a person will look"
    allowed = (
        f" You may change the expectations of {', '.join(criterion.may_change)}."
        if criterion.may_change
        else ""
    )
    return f"- {criterion.claim}\n  Check: {how}\n  Failure looks like: {criterion.failure}{allowed}"


def text(hook: HookCall) -> str | None:
    config, definition = _task(hook.repo, "HEAD")
    criteria = definition.criteria if definition else []
    visible = [_described(criterion) for criterion in criteria if criterion.check.kind != "held_out"]
    hidden = ["Tests that you cannot see will also run."] * bool(
        config.held_out or len(visible) < len(criteria)
    )
    if not visible:
        return None
    ending = "`couldfail done verify` checks them. Leave the criteria and their checks as they are."
    return "\n".join(["the work is done when these hold.", *visible, *hidden, ending])
