import pytest

from couldfail.engine.runners.wrappers import WrapperScan


@pytest.mark.parametrize(
    ("makefile", "runs_tests", "does_more"),
    [
        ("PY ?= python3\ntest:\n\t$(PY) -m pytest\n", True, False),
        ("test: unit\nunit:\n\t$(MAKE) -s last\nlast:\n\t./run.sh\n", True, False),
        ("test:\n\t$(RUN) pytest\n", True, False),
        ("test:\n\techo pytest is not run here\n", False, False),
        ("test: install\n\tpytest\n", True, True),
        ("ifdef A\nRUN = docker run x\nelse\nRUN =\nendif\ntest:\n\t$(RUN) pytest\n", True, True),
        ("test:\n\tpytest $(shell curl x)\n", True, True),
    ],
)
def test_target_is_followed_through_all_that_it_calls(makefile, runs_tests, does_more):
    files = {"Makefile": makefile, "run.sh": "coverage run -m unittest"}
    wrapper = WrapperScan(lambda path: files.get(path, "")).target("test")
    assert (wrapper.runs_tests, wrapper.does_more) == (runs_tests, does_more)
