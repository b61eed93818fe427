"""A Vitest or a Jest that stays between runs gives a fresh process's results, or hands the run over to one.

The numbers in comments are those of StrykerJS's reports of false survivors.
"""

import contextlib
import json
import os
from dataclasses import replace

import pytest

from couldfail.core.options import CheckOptions
from couldfail.engine.lab.lab import only
from couldfail.engine.pipeline.checker import open_checker
from couldfail.engine.runners.javascript.steps import only_starts_a_runner
from tests.engine.runners.javascript import releases
from tests.support import TOOLS, require, require_program

FEE = """
const RATE = 3;
function fee(count) { return count * RATE; }
function open() { return true; }
let calls = 0;
function next() { return ++calls; }
function idle() { return 1; }
function group() { return "prices"; }
%s
"""
NAMES = "{ fee, open, next, idle, group }"
TESTS = """
describe("a shop", () => {
  beforeAll(() => assert.ok(open()));
  test("counts from one", () => assert.equal(next(), 1));
  describe(group(), () => test("fee (of 2.0)", () => assert.equal(fee(2), 6)));
  test("counts on", () => assert.equal(next(), 2));
  test("is idle", () => void idle());
});
"""


class Bench:
    """A project's lab, in which edits are tried one after another, as mutants are."""

    def __init__(self, lab, source):
        self.lab, self.source = lab, source
        self.tests = [test.id for test in lab.suite.having("passed")]
        assert self.tests and not lab.suite.red, lab.suite.output
        assert not self.run().is_kept  # it starts the runner

    def run(self, old="", new="", path=None, tests=None, **more):
        version = self.lab.change.file(self.source).new
        version = replace(version, path=path, data=self.lab.change.read("new", path)) if path else version
        assert old.encode() in version.data
        edited = replace(version, data=version.data.replace(old.encode(), new.encode(), 1))
        request = only(tests or self.tests, **{"stop_at_first": True, "stall": 60, **more})
        with self.lab.scratch_copy({version.path: edited} if old else {}) as worker:
            return worker.executor.run(request)

    def outcome(self, *edit, **more):
        """Where an edit was judged, and the first test that it failed."""
        run = self.run(*edit, **more)
        assert run.finished, run.output
        return "warm" if run.is_kept else "fresh", run.red[0].id.rpartition("::")[2].rpartition("[")[
            2
        ].rstrip("]") if run.red else None

    def shortlist(self, name):
        """Put one test first, and make the others seem slow."""
        for test in self.lab.suite.tests.values():
            test.seconds = 1.0
        return sorted(self.tests, key=lambda test: name not in test)


@pytest.fixture
def bench(project, monkeypatch):
    def make(release, runner, files=None, source="fee.js"):
        require_program("node")
        packages = TOOLS / release / "node_modules"
        require(packages.is_dir(), f"{packages}, as .ci/run installs it")
        (project.root / "node_modules").symlink_to(packages)
        if release == "newest":
            releases.use_newest_node(project)
        if runner == "jest":
            kind, export = "commonjs", f"module.exports = {NAMES};"
            head = f'const assert = require("assert"), {NAMES} = require("./fee.js");'
        else:
            kind, export = "module", f"export {NAMES};"
            head = f'import assert from "assert"; import {NAMES} from "./fee.js";'
        own = {
            "package.json": json.dumps({"type": kind}),
            "fee.js": FEE % export,
            "fee.test.js": head + TESTS,
        }
        project.commit({**own, ".gitignore": "node_modules\n", "other.js": "void 1;\n", **(files or {})})
        project.write({source: (project.root / source).read_text() + "void 0;\n"})
        monkeypatch.setattr(os, "environ", project.env)
        monkeypatch.setattr("couldfail.engine.runners.javascript.warm.LIKELIEST", 1)
        command = "jest" if runner == "jest" else "vitest run --globals"
        checker = closing.enter_context(open_checker(CheckOptions(start=project.root, test_command=command)))
        return Bench(checker.contexts[0].lab, source)

    with contextlib.ExitStack() as closing:
        yield make


@pytest.mark.parametrize(
    ("release", "runner"),
    [("oldest", "jest"), ("oldest", "vitest"), ("javascript", "vitest"), ("newest", "vitest")],
)
def test_each_release_judges_one_edit_after_another(bench, release, runner):
    shop = bench(release, runner)
    shop.lab.worker(0).executor._launcher.remove_temporary_files()
    run = shop.run("RATE = 3", "RATE = 4")  # at import: 6144, 6209
    assert run.is_kept, run.output
    assert [test.outcome for test in run.tests.values()] == ["passed", "failed", "skipped", "skipped"]
    assert shop.outcome("return 1", "return 2") == ("warm", None)  # nothing is left of the last edit or run
    if release == "newest":  # 5492
        assert shop.outcome("return true", "return false") == ("warm", "a shop.counts from one")
    run = shop.run("* RATE", "+ RATE", tests=shop.shortlist("(of 2.0)"))  # nested titles: 6210
    assert run.is_kept, run.output
    assert {name: test.outcome for name, test in run.tests.items()} == {shop.tests[1]: "failed"}


def test_what_a_kept_runner_cannot_be_sure_of_goes_to_a_fresh_one(bench):
    shop = bench("javascript", "jest")
    assert shop.outcome("return true", "return false") == ("warm", "a shop.counts from one")  # 5492
    # A test that fails alone is no witness, and a shortlist that passes is no survival: 6192.
    assert shop.outcome("return 1", "return 2", tests=shop.shortlist("counts on")) == ("warm", None)
    assert shop.outcome("* RATE", "+ RATE", tests=shop.shortlist("is idle"))[1].endswith("(of 2.0)")
    assert shop.outcome("const RATE = 3", "throw Error()") == ("fresh", "fee.test.js")  # 6150
    assert shop.outcome('"prices"', '"other"', tests=[shop.tests[1]])[0] == "fresh"  # no test ran: 6213, 6073
    assert shop.outcome("void 1", "void 2", path="other.js") == ("fresh", None)  # it is never loaded
    assert shop.outcome("return 1", "return 2", is_fresh=True) == ("fresh", None)

    kept = shop.lab.worker(0).executor._executor.kept
    version = shop.lab.change.file("fee.js").new
    with shop.lab.scratch_copy({"fee.js": replace(version, data=b"for (;;);" + version.data)}):
        run = kept.run(only(shop.tests, stall=0.3))
    assert run.timed_out and not run.is_kept
    assert not kept.attempts(only(shop.tests))


@pytest.mark.parametrize(
    "leak",
    [
        'require("os").EOL2 = 1',
        "setInterval(() => {}, 50).unref()",
        'require("net").createServer().listen(0).unref()',
    ],
)
def test_a_jest_in_which_an_edit_left_something_is_not_used_again(project, leak):
    require_program("node")
    probe = os.path.join(os.path.dirname(only_starts_a_runner.__code__.co_filename), "probe", "leftovers.cjs")
    script = f"""
        const leftovers = require({json.dumps(probe)});
        leftovers.watchResources(), leftovers.watchModules(), clearTimeout(setTimeout(() => {{}}, 9000));
        leftovers.exist().then(async (before) => {{ {leak}; console.log(`${{before}} ${{await leftovers.exist()}}`); }});
    """
    assert project.run("node", "-e", script).stdout == "false true\n"


@pytest.mark.parametrize(
    ("runner", "files"),
    [
        ("jest", {"jest.config.js": 'require("./fee.js"); module.exports = {};'}),
        (
            "vitest",
            {
                "vitest.config.js": "export default { test: { globalSetup: 'up.js' } };",
                "up.js": "export default () => {};",
            },
        ),
    ],
)
def test_code_that_the_runner_itself_holds_is_judged_afresh(bench, runner, files):
    assert bench("oldest", runner, files).outcome("* RATE", "+ RATE") == (
        "fresh",
        "a shop.prices.fee (of 2.0)",
    )


def test_ts_jest_checks_the_types_of_each_edit(bench):
    settings = {"compilerOptions": {"strict": True, "lib": ["es5"], "types": [], "skipLibCheck": True}}
    files = {
        "package.json": json.dumps({"jest": {"preset": "ts-jest"}}),
        "tsconfig.json": json.dumps(settings),
        "fee.test.js": "test('other', () => {});",
        "tax.ts": "export function tax(count: number) { return count * 2; }\n",
        "tax.test.ts": """
            import { tax } from "./tax";
            declare const test: any, expect: any;
            test("tax", () => expect(tax(3).toFixed()).toBe("6"));
        """,
    }
    shop = bench("javascript", "jest", files, source="tax.ts")
    assert shop.outcome("* 2", "+ 2") == ("warm", "tax")
    run = shop.run("count * 2", "undefined")  # only the test file's types are wrong now
    assert run.unbuilt and not run.is_kept
    assert shop.outcome("* 2", "+ 3") == ("warm", None)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("vitest run", True),
        ("pnpm lint && tsc --noEmit && cross-env TZ=UTC npm run unit -- --ci", True),
        ("NODE_OPTIONS=--experimental-vm-modules node node_modules/jest/bin/jest.js", True),
        ("yarn jest", True),
        ("npm run build && jest", False),
        ("npm run made", False),
        ("vue-tsc --noEmit && vitest run", False),
        ("cp a b && jest", False),
        ("jest && jest -c other.js", False),
        ("jest && ./check.sh", False),
        ("echo 1 > a && jest", False),
        ("cd web && npm run unit", False),
        ("pnpm -r unit", False),
        ("npm test", False),
        ("mocha", False),
    ],
)
def test_a_runner_stays_only_if_the_script_has_no_other_step(script, expected):
    scripts = {
        "test": script,
        "lint": "eslint .",
        "unit": "jest",
        "build": "tsc",
        "premade": "tsc",
        "made": "jest",
    }
    assert only_starts_a_runner("npm test", scripts) is expected
