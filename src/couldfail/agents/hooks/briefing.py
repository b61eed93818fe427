"""When a session starts, tells the agent the criteria that are not held out, and the team's instructions."""

import contextlib
from pathlib import Path

from couldfail.agents.hooks.hook_call import HookCall
from couldfail.core import config as configuration
from couldfail.core.config import Config
from couldfail.core.errors import UserError
from couldfail.core.options import PullRequest
from couldfail.engine.done import sources, tickets
from couldfail.engine.done.criteria import Criterion
from couldfail.system import quick_git
from couldfail.system.repo_paths import RepoPaths


def _task(repo: RepoPaths, commit: str, *, of_every_ticket: bool = False) -> tuple[Config, list[Criterion]]:
    """The configuration at a commit, and the criteria that apply there on this branch."""

    def read(path: str) -> bytes | None:
        return quick_git.ask(repo.root, "cat-file", "blob", f"{commit or 'HEAD'}:{path}")

    try:
        config = configuration.load(read, "")
    except UserError:  # `check` reports the error
        return Config(), []
    files = quick_git.fields(
        repo.root, "ls-tree", "-z", "--name-only", commit or "HEAD", f"{tickets.FOLDER}/"
    )
    if files and not of_every_ticket:
        files = tickets.named(files, (), PullRequest(quick_git.branch(repo.root)))
    criteria = []
    with contextlib.suppress(UserError):
        for path in sources.applying(config.done, sources.pinned(repo), files):
            with contextlib.suppress(UserError):
                criteria += found.criteria if (found := sources.trusted(repo, path, read)) else []
    return config, criteria


def has_a_task(hook: HookCall, commit: str) -> bool:
    config, criteria = _task(hook.repo, commit)
    return bool(criteria or config.held_out)


def held_out_folders(repo: RepoPaths) -> list[str]:
    from couldfail.engine.done import held_out

    config, criteria = _task(repo, "HEAD", of_every_ticket=True)
    named = [config.held_out, *(criterion.check.held_out for criterion in criteria)]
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
    return "\n".join(filter(None, [_criteria(hook), _instructions(hook)])) or None


def _instructions(hook: HookCall) -> str | None:
    """The repository chooses among couldfail's own sentences, and adds no word to them."""
    from couldfail.agents.rules import team
    from couldfail.agents.rules.instructions import INSTRUCTIONS

    try:
        if hook.event.is_compaction:
            rules = team.held(hook.repo)
        else:
            team.hold(hook.repo, rules := team.in_force(hook.repo))
    except UserError as error:  # its message may quote the file, so it is not for the agent
        from couldfail.agents.hooks import faults

        faults.log(hook.repo.folder, error)
        rules = team.held(hook.repo)
    named = {each.finding for each in rules.instruction}
    lines = [f"- {sentence}" for finding, sentence in INSTRUCTIONS.items() if finding in named]
    return (
        "\n".join(["changes to this repository have often fallen short in these ways, so:", *lines])
        if lines
        else None
    )


def _criteria(hook: HookCall) -> str | None:
    config, criteria = _task(hook.repo, "HEAD")
    visible = [_described(criterion) for criterion in criteria if criterion.check.kind != "held_out"]
    hidden = ["Tests that you cannot see will also run."] * bool(
        config.held_out or len(visible) < len(criteria)
    )
    if not visible:
        return None
    ending = "`couldfail done verify` checks them. Leave the criteria and their checks as they are."
    return "\n".join(["the work is done when these hold.", *visible, *hidden, ending])
