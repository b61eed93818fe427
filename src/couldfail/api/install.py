"""Puts couldfail's hooks into an agent's settings, and takes them out."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from couldfail.agents.clients import settings
from couldfail.agents.hooks import briefing, team_policy
from couldfail.agents.hooks.install import Plan
from couldfail.agents.hooks.policy import MODES as MODES
from couldfail.agents.hooks.policy import Policy
from couldfail.change import patterns
from couldfail.core.config import Config, require_pattern
from couldfail.core.errors import BadOption
from couldfail.core.options import CheckOptions
from couldfail.system import quick_git, repo_paths, sandbox
from couldfail.system.log import warn
from couldfail.system.repo_paths import RepoPaths


@dataclasses.dataclass(frozen=True)
class InstallOptions:
    """The flags of `couldfail install`. None keeps the choice of an earlier install."""

    mode: str | None = None
    require: str | None = None
    settle: bool | None = None
    settle_on: str | None = None
    settle_with: str | None = None
    settle_seconds: float | None = None
    settle_network: bool | None = None
    test_command: str | None = None
    python: str | None = None
    freeze: bool | None = None
    sandbox: bool | None = None
    protect: Sequence[str] = ()
    thaw: Sequence[str] = ()
    hidden: Sequence[str] = ()  # folders of held-out tests
    refreeze: bool = False
    skill: bool | None = None
    for_user: bool = False


# The options that are stored in the policy under their own names.
_SETTLING = ("settle_on", "settle_with", "settle_seconds", "settle_network")
_STORED = ("mode", "require", "settle", *_SETTLING, "freeze", "sandbox")
_WITHOUT_SETTLING = (
    "settle: off. --settle is recommended: without it the gate runs nothing, so it cannot catch a test that was\n"
    'left out of a run, a false "pre-existing" or "flaky", or code that broke after its last run'
)


class PlannedInstall(NamedTuple):
    plan: Plan  # nothing is written until its `carry_out`
    diff: str  # of the agent's settings
    choices: list[str]  # the policy, in words
    next_step: str  # what the user has to do in the agent afterwards


class Uninstalled(NamedTuple):
    diff: str
    user_hooks_remain: bool


def plan_install(client: str, options: InstallOptions) -> PlannedInstall:
    repo = repo_paths.here()
    plan = Plan(repo)
    policy = plan.policy
    config = team_policy.committed(repo.root)
    from_team = _new_team_choices(policy, options, config)
    merged = dataclasses.replace(options, **from_team)
    if merged.require == "proven" and merged.settle is None:
        policy.settle = True
    for name in _STORED:
        if (value := getattr(merged, name)) is not None:
            setattr(policy, name, value)
    _require_consistent(policy, options)
    _set_suites(policy, merged, repo)
    _set_frozen_paths(policy, options, repo)
    plan.install(client, for_user=options.for_user)
    plan.set_skill(client, options.skill, for_user=options.for_user)
    diff = plan.diff()
    taken = [f"from the committed [live] table: {', '.join(from_team)}"] if from_team else []
    return PlannedInstall(
        plan,
        diff,
        [*taken, *_choices(policy, config)],
        settings.for_client(client).AFTERWARDS if diff else "",
    )


def uninstall(client: str | None, *, for_user: bool) -> Uninstalled:
    plan = Plan(repo_paths.here())
    plan.uninstall(client, for_user=for_user)
    diff = plan.diff()
    plan.carry_out()
    return Uninstalled(diff, any(each["tree"] is None for each in plan.policy.installs))


def _new_team_choices(policy: Policy, options: InstallOptions, config: Config) -> dict[str, Any]:
    """Return what the team has chosen since the last install, and no flag overrides. So a developer's flag stays."""
    before, policy.team = policy.team, team_policy.choices(config)
    return {
        name: value
        for name, value in policy.team.items()
        if value != before.get(name) and getattr(options, name) is None
    }


def _require_consistent(policy: Policy, options: InstallOptions) -> None:
    if not policy.settle and options.require == "proven":
        raise BadOption("--require proven needs --settle")
    if not policy.settle and any(getattr(options, name) for name in (*_SETTLING, "test_command", "python")):
        raise BadOption("the options for settling need --settle")
    if not policy.freeze and (options.protect or options.thaw or options.hidden or options.sandbox):
        raise BadOption("--protect, --thaw, --held-out and --sandbox need --freeze")


def _set_suites(policy: Policy, options: InstallOptions, repo: RepoPaths) -> None:
    """Record now how the tests are run, so that the agent cannot change it later."""
    if not policy.settle:
        policy.suites = []
    elif options.test_command or options.python or not policy.suites:
        from couldfail.engine.pipeline.checker import detect_suites  # slow to import

        # A team's command runs at the top of the repository, and a flag's where it was given.
        command = options.test_command or policy.team.get("test_command")
        start = Path(repo.root) if command and command == policy.team.get("test_command") else Path.cwd()
        found = detect_suites(CheckOptions(start=start, test_command=command, python=options.python))
        policy.suites = [dataclasses.asdict(suite) for suite in found]


def _set_frozen_paths(policy: Policy, options: InstallOptions, repo: RepoPaths) -> None:
    protected = [_pattern(repo, path) for path in options.protect]
    thawed = [_pattern(repo, path) for path in options.thaw]
    still_thawed = [] if options.refreeze else [each for each in policy.thawed if each not in protected]
    policy.protected = list(dict.fromkeys([*policy.protected, *protected]))
    policy.thawed = list(dict.fromkeys([*still_thawed, *thawed]))
    hidden = [*policy.hidden, *options.hidden, *briefing.held_out_folders(repo)]
    policy.hidden = list(dict.fromkeys(hidden)) if policy.freeze else []


def _pattern(repo: RepoPaths, given: str) -> str:
    """Return a gitignore pattern for a path from the working folder. Anything else is a pattern already."""
    if os.path.exists(given) or os.path.isabs(given):
        if not (inside := repo.relative(os.path.abspath(given))):
            raise BadOption(f"{given!r} is not a path inside the repository")
        return "/" + "".join(f"\\{sign}" if sign in "[]*?" else sign for sign in inside)
    require_pattern(given, "the command line")
    paths = quick_git.fields(repo.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if advice := patterns.why_unmatched(given, paths, repo.root):
        warn(f"{given!r} matches no file: {advice}")
    return given


def _choices(policy: Policy, config: Config) -> list[str]:
    return [f"mode: {policy.mode}", *_settling_choices(policy, config), *_freeze_choices(policy)]


def _settling_choices(policy: Policy, config: Config) -> list[str]:
    if not policy.settle:
        return [_WITHOUT_SETTLING]
    lines = [f"require: {policy.require}"]
    for suite in policy.suites:
        lines.append(f"settle: `{suite['command']}`" + (f" in {suite['folder']}" if suite["folder"] else ""))
    lines += [f"settle, {name}: `{command}`" for name, command in team_policy.commands(config).items()]
    if policy.settle_network:
        lines.append("settle: the tests may reach the network and local services")
    if not sandbox.available():
        lines.append(f"settle: skipped, as nothing here can confine the tests; {sandbox.HOW_TO_GET_ONE}")
    return lines


def _freeze_choices(policy: Policy) -> list[str]:
    lines = []
    if policy.freeze:
        lines.append(", ".join(["freeze: existing tests, baselines and oracle settings", *policy.protected]))
        lines += [f"thawed: {', '.join(policy.thawed)}"] if policy.thawed else []
    return lines + [f"hidden: {folder}" for folder in policy.hidden]
