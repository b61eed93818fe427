"""Puts couldfail's hooks into an agent's settings, and takes them out."""

import dataclasses
import os
from collections.abc import Sequence
from typing import NamedTuple

from couldfail.agents.clients import settings
from couldfail.agents.hooks import briefing
from couldfail.agents.hooks.install import Plan
from couldfail.agents.hooks.policy import MODES as MODES
from couldfail.agents.hooks.policy import MOST_SETTLE_SECONDS as MOST_SETTLE_SECONDS
from couldfail.agents.hooks.policy import Policy
from couldfail.change import patterns
from couldfail.core.config import require_pattern
from couldfail.core.errors import BadOption
from couldfail.core.options import CheckOptions
from couldfail.system import quick_git, repo_paths, sandbox
from couldfail.system.log import warn
from couldfail.system.repo_paths import RepoPaths


@dataclasses.dataclass(frozen=True)
class InstallOptions:
    """The flags of `couldfail install`. None keeps the choice of an earlier install."""

    mode: str | None = None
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
    for_user: bool = False


# The options that are stored in the policy under their own names.
_SETTLING = ("settle_on", "settle_with", "settle_seconds", "settle_network")
_STORED = ("mode", "settle", *_SETTLING, "freeze", "sandbox")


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
    for name in _STORED:
        if (value := getattr(options, name)) is not None:
            setattr(policy, name, value)
    _require_consistent(policy, options)
    _set_suites(policy, options)
    _set_frozen_paths(policy, options, repo)
    plan.install(client, for_user=options.for_user)
    diff = plan.diff()
    return PlannedInstall(
        plan, diff, _choices(policy), settings.for_client(client).AFTERWARDS if diff else ""
    )


def uninstall(client: str | None, *, for_user: bool) -> Uninstalled:
    plan = Plan(repo_paths.here())
    plan.uninstall(client, for_user=for_user)
    diff = plan.diff()
    plan.carry_out()
    return Uninstalled(diff, any(each["tree"] is None for each in plan.policy.installs))


def _require_consistent(policy: Policy, options: InstallOptions) -> None:
    if not policy.settle and any(getattr(options, name) for name in (*_SETTLING, "test_command", "python")):
        raise BadOption("the options for settling need --settle")
    if not policy.freeze and (options.protect or options.thaw or options.hidden or options.sandbox):
        raise BadOption("--protect, --thaw, --held-out and --sandbox need --freeze")


def _set_suites(policy: Policy, options: InstallOptions) -> None:
    """Record now how the tests are run, so that the agent cannot change it later."""
    if not policy.settle:
        policy.suites = []
    elif options.test_command or options.python or not policy.suites:
        from couldfail.engine.pipeline.checker import detect_suites  # slow to import

        found = detect_suites(CheckOptions(test_command=options.test_command, python=options.python))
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


def _choices(policy: Policy) -> list[str]:
    lines = [f"mode: {policy.mode}"]
    for suite in policy.suites:
        lines.append(f"settle: `{suite['command']}`" + (f" in {suite['folder']}" if suite["folder"] else ""))
    if policy.settle and not sandbox.available():
        lines.append(f"settle: skipped, as nothing here can confine the tests; {sandbox.HOW_TO_GET_ONE}")
    if policy.freeze:
        lines.append(", ".join(["freeze: existing tests, baselines and oracle settings", *policy.protected]))
        lines += [f"thawed: {', '.join(policy.thawed)}"] if policy.thawed else []
    return lines + [f"hidden: {folder}" for folder in policy.hidden]
