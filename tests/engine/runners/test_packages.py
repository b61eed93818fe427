"""Several packages in one repository, and what is particular to one runner."""

import json
import os

import pytest

from couldfail.engine.runners.common import reports
from tests.engine.runners.shops import RIGHT, SAMPLES, WRONG, link_packages
from tests.support import require_program

COUNTER = """export function Counter({ count }: { count: number }) {
  return <p role="status">{count %s 1 ? "many" : "one"}</p>;
}
"""
FRONT = {
    "web/package.json": '{"type": "module", "scripts": {"test": "vitest"}}',
    "web/tsconfig.json": '{"compilerOptions": {"jsx": "react-jsx"}}',
    "web/vitest.config.js": "export default { resolve: { alias: { '@': new URL('./src', import.meta.url).pathname } },"
    " test: { environment: 'jsdom' } };",
    "web/src/Counter.tsx": COUNTER % "<",
    "web/src/Counter.test.tsx": """
        import { render } from "@testing-library/react";
        import { expect, it } from "vitest";
        import { Counter } from "@/Counter";
        it.each([[1, "one"], [2, "many"]])("shows %i", (count, word) => {
          expect(render(<Counter count={count} />).container.textContent).toBe(word);
        });
    """,
}
BACK = {
    "api/manage.py": """
        import os, sys
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        from django.core.management import execute_from_command_line
        execute_from_command_line(sys.argv)
    """,
    "api/settings.py": "SECRET_KEY = 'x'\nROOT_URLCONF = 'urls'\n",
    "api/urls.py": """
        from django.http import HttpResponse
        from django.urls import path
        def double(request, number):
            return HttpResponse(str(number + 2))
        urlpatterns = [path("<int:number>", double)]
    """,
    "api/tests.py": """
        from django.test import SimpleTestCase
        class DoubleTest(SimpleTestCase):
            def test_doubles(self):
                self.assertEqual(self.client.get("/5").content, b"10")
    """,
}


def ran(report):
    return [(each["ecosystem"], each["folder"]) for each in report["environments"]]


def test_django_and_react_get_one_verdict_and_each_side_runs_alone(project):
    project.commit(FRONT | BACK | {".gitignore": "node_modules\n"})
    link_packages(project.root / "web")
    report = project.edit("api/urls.py", "+ 2", "* 2").check()
    assert (report.verdict, ran(report)) == ("proven", [("python", "api")])
    report = project.write({"web/src/Counter.tsx": COUNTER % ">"}).check()
    assert (report.verdict, ran(report)) == ("proven", [("python", "api"), ("javascript", "web")]), report[
        "findings"
    ]
    report = project.commit().write({"web/src/Counter.tsx": COUNTER % ">="}).check()
    assert (report.verdict, ran(report)) == ("refuted", [("javascript", "web")])


def test_code_that_no_runner_covers_is_unchecked(project):
    project.commit(BACK).edit("api/urls.py", "+ 2", "* 2").write(
        {"tools/sum.rb": "puts 1 + 1\n", "lib/a.go": "package a\n"}
    )
    report = project.check()
    assert (report.verdict, sorted(report["unchecked"])) == ("unproven", ["lib/a.go", "tools/sum.rb"])


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn"])
def test_a_workspace_link_leads_into_the_scratch_copy(project, manager):
    require_program("node")
    project.env["PATH"] += os.pathsep + str(link_packages(project.root.parent) / ".bin")
    sample = SAMPLES["node"]
    scripts = {"test": "node --test packages/app"}
    project.commit(
        {
            ".gitignore": "node_modules\n",
            {"npm": "package-lock.json", "pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}[manager]: "",
            "package.json": json.dumps({"private": True, "workspaces": ["packages/*"], "scripts": scripts}),
            "packages/shop/package.json": '{"name": "@acme/shop", "type": "module", "main": "shop.js"}',
            "packages/shop/shop.js": sample.code(WRONG),
            "packages/app/package.json": '{"name": "app", "type": "module", "dependencies": {"@acme/shop": "*"}}',
            "packages/app/app.test.js": sample.suite().replace("../src/shop.js", "@acme/shop"),
        }
    )
    (project.root / "node_modules/@acme").mkdir(parents=True)
    (project.root / "node_modules/@acme/shop").symlink_to(project.root / "packages/shop")
    report = project.write({"packages/shop/shop.js": sample.code()}).check()
    assert (report.verdict, report["environment"]["test_command"]) == ("proven", f"{manager} test"), report[
        "findings"
    ]
    assert {mutant["outcome"] for mutant in report["mutants"]} == {"killed"}


@pytest.mark.parametrize(
    ("runner", "edits", "rule"),
    [
        (
            "mocha",
            {
                "test/shop.test.js": (
                    "describe('shop', () => {",
                    "describe('shop', () => {\nit.only('a', () => {});",
                )
            },
            "test-silenced",
        ),
        (
            "jest",
            {"package.json": ('"jest"}', '"jest --passWithNoTests --testPathIgnorePatterns shop"}')},
            "no-tests",
        ),
        ("node", {"test/shop.test.js": ("describe(", "describe.todo(")}, "suite-red"),
    ],
)
def test_a_runners_own_ways_of_silencing_are_errors(project, runner, edits, rule):
    sample = SAMPLES[runner]
    sample.prepare(project).commit(sample.tree(sample.code(), sample.suite())).edit(
        sample.source, RIGHT, WRONG
    )
    for path, (old, new) in edits.items():
        project.edit(path, old, new)
    assert rule in project.check(checks=["original-oracle"]).rules("error")


def test_a_snapshot_that_the_run_writes_is_no_evidence(project):
    sample = SAMPLES["jest"]
    sample.prepare(project).commit(sample.tree(sample.code(), sample.suite()))
    test = "it('taxes', () => expect(shop.tax(4)).toMatchSnapshot());\n"
    assert (
        "baseline-self-written"
        in project.write(sample.tree(sample.code(extra=True), sample.suite() + test))
        .check(checks=["weak-tests"])
        .rules()
    )


def test_a_picture_that_playwright_would_take_itself_is_no_evidence(project):
    test = "test('home', async ({ page }) => { await expect(page).toHaveScreenshot(); });\n"
    assert project.commit({"a.js": ""}).write({"e2e/home.spec.js": test}).check("--static").rules() == {
        "baseline-self-written"
    }


def test_a_mutant_that_does_not_compile_is_no_kill(project):
    sample = SAMPLES["rust"]
    code = "#[derive(Debug, PartialEq)]\npub struct Cents(i32);\npub fn cents(n: i32) -> Cents {\n    Cents(n * 100)\n}\n"
    test = "#[test]\nfn converts() {\n    assert_eq!(cents(3), Cents(300));\n}\n"
    sample.prepare(project).commit(sample.tree(sample.code(), sample.suite()))
    report = project.write(sample.tree(sample.code() + code, sample.suite() + test)).check()
    killed = [mutant["diff"] for mutant in report["mutants"] if mutant["outcome"] == "killed"]
    assert killed
    assert not any("Default::default()" in diff for diff in killed)
    assert report.verdict == "proven"


def test_a_report_from_before_the_run_is_no_evidence(project):
    report = '<testsuite><testcase classname="a" name="b"/></testsuite>'
    files = {
        "couldfail.toml": 'test_command = "./run"\njunit = "out/*.xml"\n',
        "run": "#!/bin/sh\n",
        "out/a.xml": report,
    }
    checked = project.commit(files | {"a.rb": "1\n"}).write({"a.rb": "2\n"}).check()
    assert (checked.verdict, "JUnit" in checked.check("suite")["reason"]) == ("unproven", True)


@pytest.mark.parametrize(
    "text",
    [
        "SF:/ci/lib/a.rb\nDA:1,3\nDA:2,0\nend_of_record\n",
        '<coverage><class filename="a.rb"><line number="1" hits="3"/><line number="2" hits="0"/></class></coverage>',
        '<report><package name="lib"><sourcefile name="a.rb">'
        '<line nr="1" ci="3"/><line nr="2" ci="0"/></sourcefile></package></report>',
    ],
)
def test_coverage_reports_are_read_alike(text):
    assert reports.lines_of(reports.read(text.encode()), "lib/a.rb") == {1: True, 2: False}


def test_an_only_in_a_new_file_that_hides_a_failure_is_refuted(project):
    sample = SAMPLES["mocha"]
    sample.prepare(project).commit(sample.tree(sample.code(), sample.suite()))
    project.write({sample.source: sample.code(WRONG), "test/new.test.js": "it.only('runs', () => {});\n"})
    finding = project.check(checks=["original-oracle"]).finding("test-silenced")
    assert (finding["level"], finding["path"]) == ("error", "test/new.test.js")
