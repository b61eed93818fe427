"""Both ends of each runner's supported range give results and coverage.

The scenarios cover the newest Jest and the oldest Node, and `test_playwright.py` the newest Playwright.
"""

import json

import pytest

from couldfail.core.errors import NotMeasured
from couldfail.engine.runners.base import Run
from couldfail.engine.runners.javascript import versions
from couldfail.engine.runners.javascript.events import NodeEvent
from tests.engine.runners.javascript import releases

FEE = "function fee(count) {\n%s  return 5;\n}\n%s\n"
BRANCH = "  if (count > 9) {\n    count = count - 9;\n    count = count * 2;\n    return count;\n  }\n"
TESTS = "%s\ntest('fee', () => assert.equal(fee(1), 5));\ntest.skip('later', () => {});\n"
IMPORTS = "import assert from 'node:assert'; import { fee } from './fee.js'; import { test } from '%s';"
REQUIRES = "const assert = require('assert'), { fee } = require('./fee.js'), test = it;"
ON_RETRY = "test.describe.configure({ retries: 1 }); test.afterEach(() => assert.ok(test.info().retry));"
RUNNERS = {
    "jest": ("jest", REQUIRES),
    "mocha": ("mocha fee.test.js", REQUIRES),
    "vitest": ("vitest", IMPORTS % "vitest"),  # without `run`, the oldest would wait for edits
    "node": ("node --test", IMPORTS % "node:test"),
    "playwright": ("playwright test", IMPORTS % "@playwright/test" + ON_RETRY),
    "bun": ("bun test", IMPORTS % "bun:test"),
}


@pytest.mark.parametrize(
    ("release", "runner"),
    [("oldest", runner) for runner in ("jest", "mocha", "vitest", "playwright", "bun")]
    + [("newest", runner) for runner in ("mocha", "vitest", "node")],
)
def test_results_and_coverage_are_read(project, release, runner):
    releases.use(project, release)
    if release == "newest":
        releases.use_newest_node(project)
    command, head = RUNNERS[runner]
    kind, export = ("commonjs", "exports.fee = fee;") if head == REQUIRES else ("module", "export { fee };")
    manifest = json.dumps({"type": kind})
    project.commit({"package.json": manifest, "fee.js": FEE % ("", export), "fee.test.js": TESTS % head})
    project.write({"fee.js": FEE % (BRANCH, export)})
    report = project.check("--test-command", command, checks=["coverage"])
    assert report.outcomes == {"passed": 1, "skipped": 1}
    assert ("flaky-test" in report.rules("warning", "note")) == (ON_RETRY in head)
    assert releases.executed(report, "fee.js").items() >= {2: True, 3: False, 4: False}.items()


@pytest.mark.parametrize(("runner", "version"), [("Jest", "24.9.0"), ("Vitest", "6.0.0"), ("Bun", "1.1.0")])
def test_no_results_from_an_unsupported_release_are_not_measured(runner, version):
    with pytest.raises(NotMeasured, match=f"from {runner} {version}; couldfail supports"):
        versions.require_readable(
            [NodeEvent("runner", 1, runner=runner, version=version)], Run(finished=True)
        )


def test_no_results_from_a_supported_release_are_left_for_the_suite_to_explain():
    event = NodeEvent("runner", 1, runner="Vitest", version="5.9.1")
    assert versions.require_readable([event], Run(finished=True)) is None


def test_a_script_may_set_nodes_options_itself(project):
    releases.use(project, "newest")
    manifest = json.dumps({"type": "module", "scripts": {"test": "NODE_OPTIONS='--expose-gc' node --test"}})
    tests = TESTS % (IMPORTS % "node:test" + "gc();")
    export = "export { fee };"
    project.commit({"package.json": manifest, "fee.js": FEE % ("", export), "fee.test.js": tests})
    report = project.write({"fee.js": FEE % (BRANCH, export)}).check(checks=["coverage"])
    assert (report["environment"]["test_command"], report.outcomes["passed"]) == ("npm test", 1)
