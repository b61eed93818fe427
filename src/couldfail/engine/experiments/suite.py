"""Is the suite green? If not, what is wrong with its run, and did the change cause that?"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from couldfail.change import submodules
from couldfail.core.errors import NotMeasured
from couldfail.core.words import clip, tail
from couldfail.engine.experiments import failures, own_causes
from couldfail.engine.experiments.base import experiment
from couldfail.engine.experiments.failures import Triage
from couldfail.engine.lab.lab import Lab, only, require_own_code
from couldfail.engine.runners.base import Request, Run, TestResult

Problem = Literal["hang", "no_runner", "cut_short", "red_tests", "no_tests", "command_fails"]


@dataclass(frozen=True)
class SuiteState:
    is_green: bool = False  # it gave passing results to build on, and the change broke nothing
    problem: Problem | None = None
    is_new: bool = False  # the base did not have that problem
    triage: Triage = field(default_factory=Triage)
    retried: Sequence[TestResult] = ()  # the project's own plugin ran these until they passed

    @property
    def unreliable(self) -> frozenset[str]:
        """The tests whose result is no evidence: flaky ones, and those that failed for reasons of ours."""
        return frozenset([*self.triage.unsure, *(test.id for test in (*self.triage.flaky, *self.retried))])


@experiment
def suite_run(lab: Lab) -> Run:
    """As `lab.suite`, but a suite that cannot start is not tried a second time."""
    return lab.suite


@experiment
def suite_state(lab: Lab) -> SuiteState:
    run = suite_run(lab)
    require_own_code(run)
    problem = _problem(run)
    triage = failures.triage(lab, run) if problem == "red_tests" else Triage()
    is_new = bool(triage.failing) or _is_new(lab, run, problem)
    passed = run.having("passed") if run.finished else []
    retried = [test for test in passed if test.retried]
    return SuiteState(bool(passed) and not is_new, problem, is_new, triage, retried)


def _problem(run: Run) -> Problem | None:
    if run.timed_out:
        return "hang"
    if not run.reached_runner:
        return "no_runner"
    if not run.finished or (run.having("not_run") and not run.red):
        return "cut_short"
    if run.red:
        return "red_tests"
    if not run.having("passed"):
        return "no_tests"
    return "command_fails" if run.status != 0 else None


def _is_new(lab: Lab, run: Run, problem: Problem | None) -> bool:
    """Whether the base was free of a problem that concerns the run as a whole."""
    match problem:
        case "hang":
            was = hung_test_on_base(lab)
            return was is not None and was.outcome == "passed" and was.seconds * 10 < lab.config.stall_seconds
        case "no_runner":
            if failures.NOT_INSTALLED.search(run.output):
                failures.require_new_dependencies(lab)
            _require_runner_on_base(lab, run)
            _rule_out_own_causes(lab, run)
            return True
        case "cut_short":
            _rule_out_own_causes(lab, run)
            base = base_suite(lab)
            return base.finished and not base.having("not_run")
        case "no_tests":
            return bool(base_suite(lab).having("passed"))
        case "command_fails":
            _rule_out_own_causes(lab, run)
            return base_suite(lab).status == 0
    return False


def base_suite(lab: Lab) -> Run:
    """The base's own test command, on the base."""
    base = lab.run(Request(command="old", as_is=True), oracle="old", code="old", budgeted=False)
    if base.status != 0 and (lost := submodules.lost(lab.change)):
        raise NotMeasured(f"the test command fails, and the base's commit of {lost[0]} is not in this clone")
    return base


def hung_test_on_base(lab: Lab) -> TestResult | None:
    """How the test during which the suite hung does on the base."""
    if not (hung := lab.suite.having("unfinished")):
        return None
    return lab.run(only([hung[0].id]), oracle="old", code="old", budgeted=False).tests.get(hung[0].id)


def _require_runner_on_base(lab: Lab, run: Run) -> None:
    """A command that starts no test runner on the base either is a fault of the set-up, not of the change."""
    base = base_suite(lab)
    if base.having("passed") or (run.status != 0 and base.status == 0):
        return
    if lines := [line for line in run.output.splitlines() if failures.UNREACHABLE.search(line)]:
        raise NotMeasured(failures.unreachable(lines[-1]))
    if lines := [line for line in run.output.splitlines() if failures.NOT_INSTALLED.search(line)]:
        raise NotMeasured(f"the tests did not start ({clip(lines[-1])}); {failures.how_to_install(lab)}")
    output = f"; it printed: {tail(run.output, 3)}" if run.output.strip() else ""
    raise NotMeasured(f"the test command exited {run.status} without {lab.runner.expects}{output}")


def _rule_out_own_causes(lab: Lab, run: Run) -> None:
    """Raise NotMeasured if the scratch copy or the probe is why the command fails with no test to blame."""
    if run.status and (reason := own_causes.missing_from_the_copy(lab, tail(run.output))):
        raise NotMeasured(f"the test command exits {run.status}, but {reason}")
    if own_causes.passes_without_probe(lab):
        raise NotMeasured(f"the test command exits {run.status} with couldfail's probe, and 0 without it")
