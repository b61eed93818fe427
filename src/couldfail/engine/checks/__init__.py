"""The checks, in the order in which they run.

Each is a module with a `check(context)` function that returns a `CheckOutput`. It imports no other check: what
several need to run is in `engine/experiments`, and other shared code is in `common`.
"""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from couldfail.engine.checks.base import CheckContext, CheckOutput


class Check(NamedTuple):
    id: str
    activity: str  # shown while it runs
    runs_code: bool  # it can say nothing without running something, so --static skips it
    needs_green: bool = False  # pointless once the suite is red or unreadable
    is_required: bool = True  # False: failing to run is only a note, unless the time budget was the cause

    def load(self) -> Callable[[CheckContext], CheckOutput]:
        module = import_module(f"couldfail.engine.checks.{self.id.replace('-', '_')}")
        return module.check  # type: ignore[no-any-return]


# They share one time budget, so those that can refute come first, and those that take many runs come last.
CHECKS = (
    Check("syntax", "reading the change", runs_code=False),
    Check("suite", "running the suite", runs_code=True),
    Check("can-go-red", "planting a failure", runs_code=True, needs_green=True),
    Check("fails-before", "running the new tests on the old code", runs_code=True, needs_green=True),
    Check("original-oracle", "running the base's tests on the new code", runs_code=True, needs_green=True),
    Check(
        "runner-warnings",
        "reading the runner's warnings",
        runs_code=True,
        needs_green=True,
        is_required=False,
    ),
    Check("swallowed", "looking for hidden errors", runs_code=True, needs_green=True, is_required=False),
    Check(
        "mocks", "comparing mocks with the real objects", runs_code=True, needs_green=True, is_required=False
    ),
    Check("gaming", "looking for answers that only suit the tests", runs_code=False),
    Check("gates", "reading scripts, workflows and settings", runs_code=False),
    Check("wiring", "looking for code that only tests reach", runs_code=False, is_required=False),
    Check("migrations", "applying the migrations", runs_code=True, needs_green=True, is_required=False),
    Check("linters", "running the linters", runs_code=True),
    Check("clone", "running without ignored files", runs_code=True, needs_green=True, is_required=False),
    Check("dependencies", "looking up new imports", runs_code=True, needs_green=True, is_required=False),
    Check("package", "building the package", runs_code=True, needs_green=True, is_required=False),
    Check("starts", "starting the code outside its tests", runs_code=True, is_required=False),
    Check("references", "checking names and calls", runs_code=True, is_required=False),
    Check("weak-tests", "trying the new and weakened tests", runs_code=False),
    # From here on the runs share one warm process, which a run of other code would end.
    Check(
        "differences",
        "comparing the old and the new code",
        runs_code=True,
        needs_green=True,
        is_required=False,
    ),
    Check("coverage", "reading coverage", runs_code=True, needs_green=True),
    Check("mutants", "running mutants", runs_code=True, needs_green=True),
    Check("ratchet", "counting tests, skips and suppressions", runs_code=False),
    Check("unchecked", "listing what was not measured", runs_code=False),
)
