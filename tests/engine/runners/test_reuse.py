"""When a failure in a reused process counts, and when a new process has to decide."""

import contextlib
from types import SimpleNamespace

import pytest

from couldfail.core.model import Location
from couldfail.engine.runners import base
from couldfail.engine.runners.python.reuse import Controls, Experience
from couldfail.languages.base import Swap

REQUEST = base.Request(tests=("a.py::test",))
SWAPS = [("a.py", Swap("", 0, 0))]


class Process:
    """Ends its runs as told, and logs them: `mutant`, `control` on unedited files, or `new` for a new process."""

    def __init__(self, *outcomes, refusals=()):
        self.outcomes, self.log, self.is_edited = list(outcomes), [], True
        workspace = SimpleNamespace(unedited=self.unedited, tidy=list)
        launcher = SimpleNamespace(workspace=workspace, end_run=lambda keep_files=False: list(refusals))
        self.controls = Controls(launcher, self.run, self.renew)

    @contextlib.contextmanager
    def unedited(self):
        self.is_edited = False
        yield
        self.is_edited = True

    def renew(self):
        assert not self.is_edited
        self.log.append("new")

    def run(self, request, swaps):
        self.log.append("mutant" if swaps else "plain" if self.is_edited else "control")
        if (outcome := self.outcomes.pop(0)) is None:
            return None
        test = base.TestResult("a.py::test", Location("a.py"), outcome=outcome)
        hangs = outcome == "unfinished"
        status = int(outcome != "passed")
        return base.Run(status, tests={test.id: test}, finished=not hangs, timed_out=hangs, is_reused=True)

    def outcome(self, swaps=SWAPS):
        return self.controls.run(REQUEST, swaps).tests["a.py::test"].outcome


@pytest.mark.parametrize(
    ("outcomes", "log"),
    [
        pytest.param(["passed"], "mutant", id="a survivor"),
        pytest.param(["failed", "passed", "failed"], "mutant control mutant", id="a kill"),
        pytest.param(["failed", "failed", "passed"], "mutant control new mutant", id="lasting damage"),
        pytest.param(
            ["failed", "passed", "passed", "passed"],
            "mutant control mutant new mutant",
            id="damage that heals",
        ),
        pytest.param(["failed", None, "failed"], "mutant control new mutant", id="a spent process"),
        pytest.param(["unfinished", "passed"], "mutant new mutant", id="a hang"),
    ],
)
def test_a_failure_counts_only_between_passes_or_in_a_new_process(outcomes, log):
    process = Process(*outcomes)
    assert (process.outcome(), " ".join(process.log)) == (outcomes[-1], log)


def test_one_control_serves_as_the_pass_after_a_mutant_and_before_the_next():
    process = Process("passed", "failed", "passed", "failed", "passed")
    assert [process.outcome(()), process.outcome(), process.outcome()] == ["passed", "failed", "failed"]
    assert " ".join(process.log) == "plain mutant control mutant control"


def test_a_pass_before_another_mutant_says_nothing_of_the_process_after_it():
    process = Process("passed", "passed", "failed", "passed", "passed", "passed")
    assert [process.outcome(()), process.outcome(), process.outcome()] == ["passed"] * 3
    assert "new" in process.log


def test_a_failure_of_unmutated_code_is_tried_in_a_new_process():
    process = Process("failed", "passed")
    assert (process.outcome(()), " ".join(process.log)) == ("passed", "plain new plain")


def test_a_mutant_that_was_refused_something_is_not_run_again():
    process = Process("failed", refusals=["write /etc/hosts"])
    assert set(process.controls.run(REQUEST, SWAPS).blocked) == {"write /etc/hosts"}
    assert process.log == ["mutant"]


def test_processes_that_never_last_are_given_up():
    assert Experience(processes=2, runs=2).is_worthwhile
    assert Experience(processes=20, runs=200).is_worthwhile
    assert not Experience(processes=20, runs=25).is_worthwhile
