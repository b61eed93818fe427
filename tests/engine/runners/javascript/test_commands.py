"""Which command runs a package's tests."""

import json

import pytest

from couldfail.engine.runners.javascript.commands import Commands
from tests.reading import MemoryChange

SPEC = {"e2e/a.spec.ts": "import { test } from './fixtures';\ntest('a', async ({ page }) => {});\n"}
SOURCE = {"src/a.ts": "export const a = 1;\n"}
BOTH = {"test:unit": "vitest", "test:ui": "playwright test --ui", "test:e2e": "playwright test"}
WITH_E2E = "npm run test:unit; first=$?; npm run test:e2e && exit $first"


@pytest.mark.parametrize(
    ("scripts", "changed", "expected"),
    [
        (BOTH, SOURCE, "npm run test:unit"),
        (BOTH, {"src/a.test.ts": "test('a', () => list({ page: 2 }));\n"}, "npm run test:unit"),
        (BOTH, SOURCE | SPEC, WITH_E2E),
        (BOTH | {"test": "npm run test:unit -- --run && npm run test:e2e"}, SPEC, "npm test"),
        (BOTH | {"test": "run-s test:*"}, SPEC, "npm test"),
        ({"smoke": "playwright test --grep @smoke", "e2e": "playwright test"}, SOURCE, "npm run e2e"),
        ({"pree2e": "docker compose up", "e2e": "playwright test"}, SOURCE, "playwright test"),
        ({}, SOURCE, "playwright test"),
    ],
)
def test_playwright_runs_when_it_is_the_only_suite_or_its_tests_changed(tmp_path, scripts, changed, expected):
    manifest = json.dumps({"scripts": scripts, "devDependencies": {"@playwright/test": "1"}})
    change = MemoryChange({}, changed)
    change.root, change.files_containing = tmp_path, lambda *given: []
    commands = Commands(change, "", lambda name: manifest if name == "package.json" else "")
    assert next(commands.candidates())[0] == expected


def test_a_project_with_no_tests_is_not_run_as_python(project):
    project.commit({"package.json": "{}", "src/a.js": "export const a = () => 1;\n"})
    report = project.edit("src/a.js", "1", "2").check(checks=["coverage"])
    assert (report.rules(), report["environment"]["test_command"]) == ({"no-tests"}, "node --test")
