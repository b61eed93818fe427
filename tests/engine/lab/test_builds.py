"""Tests that load a build. The sample's build only copies, which is much quicker than a compiler."""

import json
from types import SimpleNamespace

import pytest

from couldfail.change.files import Change
from couldfail.core.model import Location
from couldfail.engine.lab.builds import BuildPlan
from couldfail.engine.runners import base
from couldfail.engine.runners.build import Build
from couldfail.engine.runners.javascript import builds
from couldfail.engine.runners.layout import ProjectFiles
from tests.support import require_program

COPY = "mkdir -p dist && cp src/*.js dist/"
BARE = ("--test-command", "node --test")  # which saves starting npm
WRONG, RIGHT = (
    f"exports.total = (price, count) => {{\n  return {x};\n}};\n" for x in ("price", "price * count")
)


def suite(module, *cases):
    head = f"const test = require('node:test');\nconst assert = require('assert');\nconst cart = require('{module}');\n"
    return head + "".join(
        f"test('{n}', () => {{\n  assert.equal(cart.total(5, {n}), {5 * n});\n}});\n" for n in cases
    )


def package(test="node --test", build=COPY, **more):
    return json.dumps(
        {"name": "cart", "main": "dist/cart.js", "scripts": {"build": build, "test": test}, **more}
    )


@pytest.fixture
def cart(project):
    require_program("npm")
    return project.write({".gitignore": "dist\nnode_modules\n", "package.json": package()})


def test_an_edit_that_breaks_a_compiled_test_is_refuted_although_the_old_build_passes(cart):
    tests = suite("./cart.js", 3)
    cart.commit({"src/cart.js": RIGHT, "src/cart.test.js": tests})
    cart.write({"src/cart.js": WRONG, "dist/cart.js": RIGHT, "dist/cart.test.js": tests})
    red = cart.check("--test-command", "node --test dist/*.test.js", checks=["can-go-red"]).finding(
        "suite-red"
    )
    assert (red["level"], red["path"]) == ("error", "src/cart.test.js")
    assert (cart.root / "dist/cart.js").read_text() == RIGHT


def test_a_committed_build_is_no_source_and_needs_no_source_maps(cart):
    cart.write({".gitignore": "", "package.json": package(f"{COPY} && node --test")})
    cart.commit({"src/cart.js": WRONG, "dist/cart.js": WRONG, "test/cart.test.js": suite("..", 1)})
    report = cart.write(
        {"src/cart.js": RIGHT, "dist/cart.js": RIGHT, "test/cart.test.js": suite("..", 1, 3)}
    ).check()
    assert report.verdict == "proven", report["findings"]
    assert {(each["path"], each["outcome"]) for each in report["mutants"]} == {("src/cart.js", "killed")}


def test_a_worktree_borrows_packages_and_builds_its_own_sibling(cart):
    cart.commit(
        {
            "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "node --test"}}),
            "packages/cart/package.json": package(),
            "packages/cart/src/cart.js": WRONG,
            "packages/shop/package.json": json.dumps(
                {"name": "shop", "dependencies": {"cart": "*", "facade": "1"}}
            ),
            "packages/shop/shop.test.js": "require('facade');\n" + suite("cart", 1),
        }
    )
    cart.write({"packages/cart/dist/cart.js": WRONG, "node_modules/facade/index.js": ""})
    (cart.root / "node_modules/cart").symlink_to("../packages/cart")
    cart.git("worktree", "add", "--quiet", "../fix")
    cart.root = cart.root.with_name("fix")
    cart.write(
        {
            "packages/cart/src/cart.js": RIGHT,
            "packages/shop/shop.test.js": "require('facade');\n" + suite("cart", 1, 3),
        }
    )
    report = cart.check(*BARE)
    assert report.verdict == "proven", report["findings"]
    assert report.check("fails-before")["counts"]["assertion"] == 1


def test_a_build_that_the_tests_do_not_load_is_not_made(cart):
    cart.write({"package.json": package(build="exit 1"), "dist/cart.js": WRONG})
    cart.commit({"src/cart.js": RIGHT, "test/cart.test.js": suite("../src/cart.js", 3)})
    report = cart.write({"src/cart.js": WRONG}).check(*BARE, checks=["can-go-red"])
    assert report.finding("suite-red")["path"] == "test/cart.test.js"


@pytest.mark.parametrize(("when_built", "suites"), [("skipped", 0), ("passed", 1)])
def test_the_suite_runs_again_on_a_build_only_if_that_wakes_a_skipped_test(tmp_path, when_built, suites):
    def run(outcome, files=None):
        outcomes = {"a.js::a": "passed", "live.js::b": outcome}
        tests = (base.TestResult(name, Location(name), outcome=each) for name, each in outcomes.items())
        return base.Run(0, finished=True, tests={t.id: t for t in tests if not files or t.file in files})

    build = Build("", "cart", "tsc", frozenset({"cart.ts"}), ("dist",), is_named_by_tests=True)
    change = SimpleNamespace(root=tmp_path, files=[], paths=lambda side: {"cart.ts"})
    plan, asked = BuildPlan(change, [build], ["cart.ts"]), []
    settled = plan.settle(run("skipped"), lambda files: asked.append(files) or run(when_built, files))
    assert asked == [("live.js",), *[None] * suites]
    assert (settled.tests["live.js::b"].outcome, plan.needed) == (when_built, [build] * suites)


def test_the_output_folders_are_read_from_scripts_settings_and_entry_points(project, tmp_path):
    def manifest(build, **more):
        return json.dumps({"scripts": {"build": build}, **more})

    project.commit(
        {
            "tsc/package.json": manifest(
                "tsc -p tsconfig.build.json", name="tsc", dependencies={"babel": "*"}
            ),
            "tsc/tsconfig.build.json": '\ufeff{"compilerOptions": {"outDir": "./out/",}} // for npm',
            "babel/package.json": manifest("babel src -d lib", name="babel"),
            "bundle/package.json": manifest("tsup", name="bundle", exports={".": {"import": "./dist/a.mjs"}}),
            "app/package.json": manifest("tsc --noEmit && vite build", name="app"),
            "app/tsconfig.json": '{"compilerOptions": {"outDir": "out"}}',
            "plain/package.json": manifest("jsdoc", name="plain", main="lib/index.js"),
            "plain/lib/index.js": "",
            "beside/package.json": manifest("tsc --outDir src", name="beside"),
            "beside/src/index.ts": "",
        }
    )
    found = builds.find(ProjectFiles(Change.of_work_tree(project.root, "HEAD", tmp_path / "git")))
    assert {build.name: build.outputs for build in found} == {
        "babel": ("babel/lib",),
        "bundle": ("bundle/dist",),
        "tsc": ("tsc/out",),
    }
    assert [need.name for need in found[-1].needs] == ["babel"]
