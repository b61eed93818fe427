"""Playwright Test, with a real server and Chromium."""

import socket

from tests.engine.runners.javascript import releases
from tests.support import require_program

CONFIG = """
export default {
  workers: 1,
  projects: [{ name: "chromium" }, { name: "firefox", use: { browserName: "firefox" } }],
  webServer: { command: "node server.js", port: %d, reuseExistingServer: true },
};
"""
SERVER = """
import fs from "node:fs";
import http from "node:http";

const PAGE = '<button>0</button><a href="/">again</a><script src="app.js"></script>';
http.createServer((request, response) => {
  if (request.url === "/app.js") return response.end(fs.readFileSync("app.js"));
  // server
  response.setHeader("content-type", "text/html");
  response.end(PAGE);
}).listen(%d);
"""
ROUTE = 'if (request.method === "DELETE") {\n    response.statusCode = 204;\n    return response.end();\n  }'
HANDLERS = """
button.addEventListener("click", (event) => {
  button.textContent = "1";
  if (event.shiftKey) {
    button.textContent = "10";
    button.disabled = true;
  }
});
"""
TESTS = """
import { expect, test } from "@playwright/test";

test("counts", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("button").click();
  await expect(page.getByRole("button")).toHaveText("1");
  await page.getByRole("link").click();
  await expect(page.getByRole("button")).toHaveText("0");
});
test.skip("later", () => {});
test.fail("known fault", () => expect(1).toBe(2));
"""


def app(project, port):
    releases.use(project, "newest")
    return project.commit(
        {
            "package.json": '{"type": "module", "devDependencies": {"@playwright/test": "1"}}',
            "playwright.config.js": CONFIG % port,
            "server.js": SERVER % port,
            "app.js": 'const button = document.querySelector("button");',
            "app.spec.js": TESTS,
        }
    )


def test_pages_and_servers_are_measured_and_a_confined_browser_works(project):
    require_program("chromium")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    app(project, port).edit("server.js", "// server", ROUTE).edit("app.js", ";", f";{HANDLERS}")
    # It is loaded by nothing that can be watched, such as a web worker.
    project.write({"worker.js": "onmessage = (event) => {\n  postMessage(event.data + 1);\n};\n"})
    report = project.check(checks=["can-go-red", "coverage"])
    assert report.outcomes == {"passed": 1, "skipped": 1, "xfailed": 1}
    assert report.check("can-go-red")["summary"] == "a planted failure makes the command exit 1"
    assert "did not run in firefox" in report.finding("not-measured")["message"]
    assert releases.executed(report, "app.js") == {2: True, 3: True, 4: True, 5: False, 6: False}
    assert releases.executed(report, "server.js") == {7: True, 8: False, 9: False}
    assert releases.executed(report, "worker.js") == {}


def test_a_server_that_was_running_already_is_not_tested(project):
    with socket.create_server(("127.0.0.1", 0)) as running:
        port = running.getsockname()[1]
        report = app(project, port).edit("app.js", ";", f";{HANDLERS}").check(checks=["coverage"])
    assert (report.verdict, report.rules()) == ("unproven", {"not-measured"})
    assert f"already running on port {port}" in report.finding("not-measured")["message"]


def test_the_lock_of_a_killed_vite_server_does_not_outlast_its_run(project):
    test = """
        import assert from "node:assert";
        import fs from "node:fs";
        import test from "node:test";
        import { two } from "./two.js";
        test("starts", () => {
          assert.ok(fs.mkdirSync("node_modules/.vite/lock", { recursive: true }));
          assert.equal(two(), 2);
        });
    """
    manifest = '{"type": "module", "scripts": {"test": "node --test"}}'
    project.commit({"package.json": manifest, ".gitignore": "node_modules\n", "node_modules/a/index.js": ""})
    report = project.write({"two.js": "export const two = () => 1 + 1;\n", "two.test.js": test}).check()
    assert (report.verdict, {each["outcome"] for each in report["mutants"]}) == ("proven", {"killed"})
