"""Bun's own runner."""

import pytest

from couldfail.engine.runners.base import Run
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.javascript import bun, events
from tests.engine.runners.javascript import releases
from tests.engine.runners.samples import assert_proven

CART = "export function total(price: number, count: number) {\n  return %s;\n}\n"
HEAD = 'import { describe, expect, test } from "bun:test";\nimport { total } from "./cart";\n'
ONE = 'describe("cart", () => {\n  test("one", () => {\n    expect(total(5, 1)).toBe(5);\n  });\n});\n'
THREE = 'test("three", () => {\n  expect(total(5, 3)).toBe(15);\n});\n'


def test_an_honest_fix_is_proven_beside_the_projects_own_coverage_settings(project):
    settings = '[test]\ncoverage = true\ncoverageDir = "out"\ncoverageReporter = [\n  "text",\n]\n'
    manifest = '{"scripts": {"test": "bun test --bail 2"}}'
    releases.use(project, "newest").write(
        {"package.json": manifest, "bun.lock": "{}", "bunfig.toml": settings}
    )
    project.commit({"cart.ts": CART % "price", "cart.test.ts": HEAD + ONE})
    report = project.write({"cart.ts": CART % "price * count", "more.test.ts": HEAD + THREE}).check()
    assert_proven(report)
    assert (report["environment"]["test_command"], report.outcomes) == ("bun run test", {"passed": 2})
    assert releases.executed(report, "cart.ts") == {2: True}


@pytest.mark.parametrize("release", ["oldest", "newest"])
def test_each_kind_of_failure_is_read(project, release):
    wrong = 'test("wrong", () => expect(1).toBe(2));\ntest("lacks", () => total.nope());\n'
    files = {"cart.ts": CART % "price", "cart.test.ts": HEAD + ONE + wrong, "bad.test.ts": "const = 1;"}
    releases.use(project, release).write(files)
    done = project.run("bun", "test", "--reporter=junit", "--reporter-outfile=junit.xml")
    (project.root / "output").write_text(done.stdout + done.stderr)
    launch = events.NodeEvent("bun", 1, str(project.root), folder=str(project.root))
    namer = Namer(project.root, project.root, run := Run())
    events.read(list(bun.events_of(launch, (), namer)), (), run, namer)
    assert run.finished
    assert {name: (test.outcome, test.kind) for name, test in run.tests.items()} == {
        "cart.test.ts::cart.one": ("passed", "other"),
        "cart.test.ts::wrong": ("failed", "assertion"),
        "cart.test.ts::lacks": ("failed", "missing_member"),
        "bad.test.ts": ("error", "other"),
    }
