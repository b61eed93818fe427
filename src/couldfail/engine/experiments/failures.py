"""Sorts the suite's failures into new, already red on the base, and flaky."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from couldfail.change import submodules
from couldfail.change.files import Change
from couldfail.change.lineage import lineage
from couldfail.core.errors import NotMeasured, Refused, Unconfinable
from couldfail.core.words import clip, some
from couldfail.engine.experiments import own_causes
from couldfail.engine.experiments.test_ids import base_name, request_for
from couldfail.engine.lab.confined import RefusedRun
from couldfail.engine.lab.lab import Lab
from couldfail.engine.runners.base import Request, Run, TestResult
from couldfail.engine.runners.failure_kinds import MISSING

RETRIES = 3
RETRY_SECONDS = 10
ONLY_WHEN_TRACED = "fails only while couldfail traces it"
UNREACHABLE = re.compile(
    r"(?i)connection ?refused|\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|gaierror)\b|no such host|no route to host"
    r"|network is unreachable|could not translate host name|failed to resolve host|name or service not known"
    r"|connection to server (at|on socket) .* failed|could not connect to server|connect call failed"
    r"|can't connect to (local )?(MySQL )?server|ServerSelectionTimeoutError|connection timeout expired"
)
# A machine with no network, as an agent's sandbox often is. Nobody can start anything to mend that.
_OFFLINE = re.compile(
    r"(?i)failure in name resolution|DNS resolution failed|network is unreachable|\b(EAI_AGAIN|ENETUNREACH)\b"
)
NOT_INSTALLED = re.compile(r": (command )?not found|Error 127|No module named|Cannot find (module|package)")
# These may quote such words, as a file's name or an error that was expected, with no service at fault.
_NO_SERVICE = re.compile(r"FileNotFoundError:|.*(DID NOT RAISE|not raised)")


class Retried(NamedTuple):
    steady: list[TestResult]  # these fail every time, by themselves or among the others
    once: list[TestResult]  # these never failed again
    pass_alone: frozenset[str]  # the ids of those that pass without the rest of the suite


@dataclass(frozen=True)
class Triage:
    """The suite's red tests, by cause."""

    failing: Sequence[TestResult] = ()  # they fail every time, and did not on the base
    already_red: Sequence[TestResult] = ()
    flaky: Sequence[TestResult] = ()
    cut_off: Sequence[TestResult] = ()  # they could not reach a service
    offline: Sequence[TestResult] = ()  # they need the network, and fail for want of it on the base too
    unsure: Mapping[str, str] = field(default_factory=dict)  # by id: why its failure shows nothing
    pass_alone: frozenset[str] = frozenset()


class _OnBase:
    """How the suite's failing tests did on the base."""

    def __init__(self, lab: Lab, tests: Sequence[TestResult]) -> None:
        lost = submodules.lost(lab.change)
        # Why a failure there shows nothing. A pass still counts.
        self.doubt = f"its commit of {lost[0]} is not in this clone" if lost else None
        try:
            run = lab.run(request_for(tests, lab.change), oracle="old", code="old", budgeted=False)
        except NotMeasured as error:
            run, self.doubt = error.run if isinstance(error, RefusedRun) else Run(), str(error)
        results = [(test.id, run.result(base_name(lab.change, test.id))) for test in tests]
        self.passed = {name for name, result in results if result and result.outcome == "passed"}
        self.red = {name for name, result in results if result and result.is_red and not self.doubt}


def _is_added(change: Change, test: TestResult) -> bool:
    """Whether the change itself wrote a test, which therefore was not red before."""
    file = change.file(test.file)
    if not file or base_name(change, test.id) != test.id:
        return False
    family, place = lineage(change), (test.location.path, test.function)
    is_written = any((new.path, new.test.name) == place for new in family.new)
    return not file.old or (is_written and not family.descent(*place))


def retry(tests: Sequence[TestResult], repeat: Callable[[Request, int], Run], whole: Request) -> Retried:
    """Run failed tests again, to tell steady failures from flaky ones.

    A test that both passes and fails under the same conditions is flaky. One that always passes alone may
    be broken by an earlier test, so it is steady if it always fails among the others, in `whole`."""
    failing, passing = _retry_alone([test for test in tests if not test.hung], repeat)
    among, once, spent = passing, [], 0.0
    for attempt in range(1, RETRIES + 1):
        if among and (attempt < RETRIES or spent < RETRY_SECONDS):
            run = repeat(whole, attempt)
            spent += run.seconds
            once += [test for test in among if attempt == 1 and not _is_red(run, test)]
            among = [test for test in among if _is_red(run, test)]
    return Retried(
        failing + among + [test for test in tests if test.hung], once, frozenset(test.id for test in passing)
    )


def _retry_alone(
    tests: list[TestResult], repeat: Callable[[Request, int], Run]
) -> tuple[list[TestResult], list[TestResult]]:
    """The tests that fail each time without the rest of the suite, and those that pass each time."""
    failing, passing, spent = tests, tests, 0.0
    for attempt in range(1, RETRIES + 1):
        left = list({test.id: test for test in failing + passing}.values())
        if left and spent < RETRY_SECONDS:
            try:
                run = repeat(request_for(left), attempt)
            except (Refused, Unconfinable):  # the user's own command can still be repeated
                return [], left
            spent += run.seconds
            failing = [test for test in failing if _is_red(run, test)]
            passing = [test for test in passing if not _is_red(run, test)]
    return failing, passing


def _is_red(run: Run, test: TestResult) -> bool:
    result = run.result(test.id)
    if result is None:  # a file that now loads has no result of its own
        return not (test.is_file and run.finished)
    return result.outcome not in ("passed", "xfailed", "xpassed", "skipped")


def is_cut_off(test: TestResult) -> bool:
    """Whether a test failed to reach a service."""
    is_named = (
        UNREACHABLE.search(test.failure) and test.kind not in MISSING and not _NO_SERVICE.match(test.failure)
    )
    return bool(is_named or UNREACHABLE.search(test.cause))


def triage(lab: Lab, run: Run) -> Triage:
    """Sort the red tests of the suite's run. Raises NotMeasured if a service or a dependency stops most tests."""
    base, passed = _OnBase(lab, run.red), len(run.having("passed"))
    offline = [t for t in run.red if t.id in base.red and _OFFLINE.search(f"{t.failure} {t.cause}")]
    offline = offline if len(offline) < passed else []
    red = _without(run.red, {test.id for test in offline})
    cut_off = [test for test in red if is_cut_off(test)]
    if any(test.id in base.passed for test in cut_off):
        cut_off = []  # the service is there, so the change is to blame
    red = _without(red, {test.id for test in cut_off})
    if cut_off and len(cut_off) >= passed and not _without(red, base.red):
        raise NotMeasured(unreachable(cut_off[0].failure))
    if not passed and all(t.id in base.red and t.kind == "missing_module" for t in red):
        raise NotMeasured(
            f"no test could load, here or on the base ({clip(red[0].message)}); {how_to_install(lab)}"
        )
    if {test.kind for test in _without(red, base.red)} == {"missing_module"}:
        require_new_dependencies(lab)
    return replace(_sort_out(lab, red, base), cut_off=cut_off, offline=offline)


def require_new_dependencies(lab: Lab) -> None:
    """Raise NotMeasured if the change declares a package that has not been installed yet."""
    if dependencies := lab.toolchain.dependencies(lab.whole_change, lab.runner):
        manifests = filter(dependencies.is_manifest, (file.path for file in lab.change.files))
        if names := [name for path in manifests for name in dependencies.added_but_not_installed(path)]:
            raise NotMeasured(f"the change adds {some(names)}, not installed here; {how_to_install(lab)}")


def how_to_install(lab: Lab) -> str:
    environment = lab.runner.environment()
    advice = lab.toolchain.how_to_install(lab.change.root, environment.folder)
    return advice + (", or pass its interpreter with --python" if environment.python else "")


def unreachable(error: str) -> str:
    return f"a service is unreachable ({clip(error)}); start it and check again"


def _without(tests: Iterable[TestResult], names: Container[str]) -> list[TestResult]:
    return [test for test in tests if test.id not in names]


def _sort_out(lab: Lab, red: list[TestResult], base: _OnBase) -> Triage:
    fresh, already = _without(red, base.red), [test for test in red if test.id in base.red]
    retried = retry(
        fresh,
        lambda request, n: lab.run(request, attempt=n, budgeted=False),
        replace(lab.whole, command="new", as_is=lab.scope.tests is None),
    )
    flaky = _without(fresh, {test.id for test in retried.steady})
    unsure = _caused_by_us(lab, retried, already)
    for test in _without(retried.steady, base.passed) if base.doubt else ():
        if not _is_added(lab.change, test):
            unsure.setdefault(test.id, f"fails, and the base could not be compared: {base.doubt}")
    return Triage(
        failing=_without(retried.steady, unsure),
        already_red=_without(already, unsure),
        flaky=_without(flaky, unsure),
        unsure=unsure,
        pass_alone=retried.pass_alone,
    )


def _caused_by_us(lab: Lab, retried: Retried, already: list[TestResult]) -> dict[str, str]:
    """What to say of each test whose failure the scratch copy or the probe caused."""
    failing, once, pass_alone = retried
    reasons = {test.id: own_causes.caused_by_the_copy(lab, test) for test in (*failing, *already)}
    found = {name: f"fails in the scratch copy, but {reason}" for name, reason in reasons.items() if reason}
    if left := [test.id for test in _without(failing, found) or _without(already, found)]:
        by_themselves = left if pass_alone.isdisjoint(left) else []
        if own_causes.passes_without_probe(lab, by_themselves):
            found |= dict.fromkeys(left, "fails with couldfail's probe, and passed without it")
    if once:
        traced = own_causes.fail_when_traced(lab, request_for(once))
        found |= {test.id: ONLY_WHEN_TRACED for test in once if test.id in traced}
    return found
