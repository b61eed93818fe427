import textwrap

import pytest

from tests.engine.checks.faulty import marked, node_project, warned

HELPERS = """
    def safely(function):
        def wrapper(*args):
            try:
                return function(*args)
            except Exception:
                return 0
        return wrapper

    def scale(value, by):
        return value * by
"""
RATES = '''
    import contextlib, json, os
    from helpers import safely, scale

    RATES = {"north": 20}

    def wrong_method(region):
        """Its docstring stays."""
        if region == "home":
            return 0
        try:
            return RATES.lookup(region)  # FAULT
        except Exception:
            return 0

    def wrong_name(region):
        with contextlib.suppress(Exception):
            return RATS[region]  # FAULT
        return 0

    @safely
    def wrong_keyword(region):
        return scale(2, factor=3)  # FAULT

    @safely
    def wrong_type(region):
        return json.dumps({region})  # FAULT

    def caught_by_its_caller(region):
        try:
            return inner(region)
        except:
            return 0

    def inner(region):
        return region.lowercase()  # FAULT

    @safely
    def sometimes_bad_input(region):
        return RATES[region.lower()]

    @safely
    def only_bad_input(region):
        return region.lower()

    def by_platform(region):
        try:
            return os.no_such_call()
        except AttributeError:
            return 0

    @safely
    def told_to_fail(fetch):
        return fetch()

    def uncaught(region):
        return region.lowercase()
'''
TESTS = """
    from unittest.mock import Mock
    import pytest
    from rates import *

    def test_fallbacks():
        assert wrong_method.__doc__ == "Its docstring stays."
        for each in (wrong_method, wrong_name, wrong_keyword, wrong_type, caught_by_its_caller, by_platform):
            assert each("home") == each("moon") == 0

    def test_bad_input():
        assert [sometimes_bad_input(each) for each in (1, "North", 2)] == [0, 20, 0]
        assert only_bad_input(5) == 0
        assert told_to_fail(Mock(side_effect=TypeError)) == told_to_fail(Mock(side_effect=TypeError)) == 0
        with pytest.raises(AttributeError):
            uncaught("north")
"""


def test_an_error_that_every_run_of_a_python_line_raises_into_a_handler_is_a_warning(project):
    project.commit({"helpers.py": HELPERS}).write({"rates.py": RATES, "test_rates.py": TESTS})
    report = project.check(checks=["swallowed"])
    assert warned(report) == marked(project, "rates.py")
    assert "'dict' object has no attribute 'lookup'" in report.finding("error-swallowed")["witness"]


SCRIPT = """
    const RATES = new Map([["north", 20]]);
    function wrongMethod(region) {
      try {
        return RATES.lookup(region); // FAULT
      } catch {
        return 0;
      }
    }
    function wrongName(region) {
      try { return RATS.get(region); } catch { return 0; } // FAULT
    }
    function inAChain(region) {
      return Promise.resolve(region).then((name) => {
        return name.toLowercase(); // FAULT
      }).catch(() => 0);
    }
    async function afterAwait(region) {
      try {
        await null;
        return RATES.fetch(region); // FAULT
      } catch {
        return 0;
      }
    }
    function badInput(region) {
      try {
        return RATES.get(region.toLowerCase());
      } catch {
        return 0;
      }
    }
    function uncaught(region) {
      return region.toLowercase();
    }
"""
SCRIPT_TESTS = """
    test("fallbacks", async () => {
      for (const each of [rates.wrongMethod, rates.wrongName, rates.inAChain, rates.afterAwait]) {
        assert.equal(await each("moon"), 0);
      }
      assert.deepEqual([1, "North", 2].map(rates.badInput), [0, 20, 0]);
      assert.throws(() => rates.uncaught("north"));
    });
"""
NAMES = "{ wrongMethod, wrongName, inAChain, afterAwait, badInput, uncaught };\n"
REQUIRES = 'const assert = require("assert");\nconst rates = require("./rates.js");\n'
IMPORTS = 'import assert from "assert";\nimport { test } from "vitest";\nimport * as rates from "./rates";\n'


@pytest.mark.parametrize(
    ("command", "suffix", "exports", "header"),
    [
        ("vitest run", "ts", "export ", IMPORTS),
        ("jest", "js", "module.exports = ", REQUIRES),
    ],
    ids=["vitest", "jest"],
)
def test_an_error_that_every_run_of_a_javascript_line_throws_into_a_handler_is_a_warning(
    project, command, suffix, exports, header
):
    node_project(project, command, {}).write(
        {
            f"rates.{suffix}": textwrap.dedent(SCRIPT) + exports + NAMES,
            f"rates.test.{suffix}": header + textwrap.dedent(SCRIPT_TESTS),
        }
    )
    assert warned(project.check(checks=["swallowed"])) == marked(project, f"rates.{suffix}")
