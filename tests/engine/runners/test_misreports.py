"""Runners and reports that would have code count as run, or as untested, when it is not."""

import json
import time
from pathlib import Path

import pytest

from couldfail.change.lineage import lineage
from couldfail.engine.runners import javascript
from couldfail.engine.runners.base import Request, Run, Site
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.junit.runner import JUnitExecutor
from couldfail.engine.runners.rust import coverage
from couldfail.languages import language_of
from couldfail.languages.base import Spot
from tests.engine.runners.shops import SAMPLES
from tests.fuzz.test_runners import executor
from tests.reading import MemoryChange
from tests.support import require_program

NODE = {"package.json": '{"scripts": {"test": "node --test"}}'}
HEAD = "const assert = require('node:assert');\nconst { test } = require('node:test');\n"
IN_SOURCE = """export function unique(ids: string[]) {
  return [...new Set(ids)];
}

if (import.meta.vitest) {
  const { expect, test } = import.meta.vitest;
  test("drops repeats", () => expect(unique(["a", "a"])).toEqual(["a"]));
  test("keeps order", () => expect(unique(["b", "a"])).toEqual(["b", "a"]));
}
"""
ORDER_TEST = IN_SOURCE.splitlines(keepends=True)[-2]


def test_a_branch_that_coverage_cannot_place_is_not_taken_for_run(project):
    require_program("node")
    # It shifts every line of the source, and leaves no source map.
    loader = """
        const load = require.extensions['.js'];
        require.extensions['.js'] = (module, file) => file.endsWith('fee.js')
          ? module._compile(require('fs').readFileSync(file, 'utf8').replaceAll('\\n', '\\n\\n'), file)
          : load(module, file);
    """
    test = HEAD + "require('./loader');\ntest('fee', () => assert.equal(require('./fee').fee({}), 5));\n"
    code = "exports.fee = function (order) {\n%s  return %d;\n};\n"
    project.commit(NODE | {"loader.js": loader, "fee.js": code % ("", 4), "fee.test.js": test})
    branch = (
        "  if (order.zone) {\n    order.zone.open();\n    order.zone.note();\n    return order.rate;\n  }\n"
    )
    report = project.write({"fee.js": code % (branch, 5)}).check()
    assert not any(statement["executed"] for statement in report["statements"])
    assert report.check("coverage")["counts"]["unknown"] == 5
    assert (report.verdict, report["unchecked"]) == ("unproven", ["fee.js"])


def test_a_source_map_that_the_runner_holds_places_the_statements(project):
    node, probe = require_program("node"), Path(javascript.__file__).with_name("probe")
    order = {"tree": str(project.root), "skip": [], "trace": {"a.ts": [[7, 1, 0]]}}
    project.write({name: (probe / name).read_bytes() for name in ("order.cjs", "source-maps.cjs")})
    project.write({"order.json": json.dumps(order), "a.ts": "run(1 as number)\n"})
    script = """
        const place = (map) => require('./source-maps.cjs').offsetsOf('\\n\\nrun(1)', process.argv[1], fs, map);
        console.log(JSON.stringify([place(), place('{"sources": ["a.ts"], "mappings": ";;AAAA"}')]));
    """
    done = project.run(node, "-e", script, str(project.root / "a.ts"))
    assert json.loads(done.stdout) == [[[7, None]], [[7, [2]]]], done.stderr


def read_junit(folder, cases, trace=()):
    junit, run = executor(JUnitExecutor, folder), Run()
    junit._before, junit._began = {}, time.time_ns()
    (folder / "a.xml").write_text(f"<testsuite>{cases}</testsuite>")
    junit.read(Request(trace=trace), run, Namer(folder, folder, run))
    return run


def test_a_line_that_a_report_leaves_out_is_unknown(tmp_path):
    (tmp_path / "lcov.info").write_text("SF:a.rb\nDA:1,3\nDA:3,1\nDA:4,0\nend_of_record\n")
    sites = [Site("a.rb", Spot(line, 0)) for line in (1, 2, 4)] + [Site("unloaded.rb", Spot(1, 0))]
    run = read_junit(tmp_path, '<testcase classname="a" name="b"/>', tuple(sites))
    assert {site: reach.is_guess for site, reach in run.reach.items()} == {sites[0]: False, sites[1]: True}
    assert [coverage.ran({"a.rb": {1: True, 4: False}}, site) for site in sites] == [True, None, False, None]


@pytest.mark.parametrize(
    ("marks", "outcome"),
    [
        ('status="notrun" result="suppressed"', "skipped"),
        ('status="disabled"', "skipped"),
        ('status="run" result="skipped"', "skipped"),
        ('status="run" result="completed"', "passed"),
    ],
)
def test_a_case_that_only_an_attribute_marks_as_disabled_is_skipped(tmp_path, marks, outcome):
    run = read_junit(tmp_path, f'<testcase classname="Fee" name="Heavy" {marks}/>')
    assert [test.outcome for test in run.tests.values()] == [outcome]


def test_a_function_that_runs_as_text_is_tested_and_its_idle_neighbour_is_not(project):
    require_program("node")
    code = "function title() {\n  return page.title%s;\n}\nexports.snippet = `(${title})()`;\n"
    test = "test('title', () => assert.equal(runInNewContext(snippet, { page: { title: ' a' } }), 'a'));\n"
    head = HEAD + "const { runInNewContext } = require('node:vm');\nconst { snippet } = require('./page');\n"
    project.commit(NODE | {"page.js": code % "", "page.test.js": head + test})
    report = project.write({"page.js": code % ".trim()" + "function idle() {\n  return 1;\n}\n"}).check()
    assert report.rules() == {"function-untested"}
    assert report.finding("function-untested")["message"] == "no test runs the changed idle()"


def test_a_deleted_in_source_test_is_refuted_though_vitest_is_set_to_watch(project):
    config = 'export default { test: { watch: true, includeSource: ["src/*.ts"] } };'
    SAMPLES["vitest"].prepare(project).commit({"vitest.config.js": config, "src/ids.ts": IN_SOURCE})
    report = (
        project.edit("src/ids.ts", ORDER_TEST, "")
        .edit("src/ids.ts", "(ids)]", "(ids)].sort()")
        .check(checks=["original-oracle"])
    )
    assert report.verdict == "refuted"
    assert "keeps order fails on the new code, and was deleted" in report.finding("test-silenced")["message"]


def test_in_source_tests_are_no_source():
    language = language_of("ids.ts")
    assert [function.name for function in language.outline(IN_SOURCE.encode()).functions] == ["unique"]
    family = lineage(MemoryChange({"ids.ts": IN_SOURCE}, {"ids.ts": IN_SOURCE.partition("if (")[0]}))
    assert [descent.old.test.name for descent in family.descents] == ["drops repeats", "keeps order"]
    assert not family.removed_names


@pytest.mark.parametrize(
    "code",
    [
        "test('a', () => route(1));\n",
        "if (import.meta.vitest) {\n  route(1);\n}\n",
        "if (!import.meta.vitest) {\n  test('a', () => route(1));\n}\n",
    ],
)
def test_other_code_in_a_source_file_stays_source(code):
    assert language_of("a.ts").outline(code.encode()).statements
    assert not language_of("a.ts").changed_inline_tests(code.encode(), b"")
