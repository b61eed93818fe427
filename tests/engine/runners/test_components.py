"""Components under the real compilers, which Vitest runs."""

from tests.engine.runners.shops import link_packages
from tests.support import require, require_program

BASE = {
    "package.json": '{"type": "module", "scripts": {"test": "vitest run"}}',
    ".gitignore": "node_modules\n",
}


def test_coverage_finds_the_idle_handlers_and_branches_of_vue_and_svelte(project):
    require_program("node")
    packages = link_packages(project.root)
    require((packages / "svelte").is_dir(), "Vue and Svelte, as .ci/run installs them")
    # As SvelteKit does, it lets Vite serve only some folders.
    settings = """
        import { svelte } from "@sveltejs/vite-plugin-svelte";
        import vue from "@vitejs/plugin-vue";
        export default {
          plugins: [vue(), svelte()],
          resolve: { conditions: ["browser"] },
          server: { fs: { allow: ["src"] } },
          test: { environment: "jsdom" },
        };
    """
    project.commit(BASE | {"vite.config.js": settings})
    vue = """\
        <script setup lang="ts">
        import { ref } from "vue";
        const n = ref<number>(0);
        </script>
        <template>
          <a @click="n++">{{ n }}</a>
          <b v-if="n > 5">{{ n * 2 }}</b>
          <i @dblclick="n = 0" />
        </template>
    """
    svelte = """\
        <script lang="ts">
        let n: number = $state(0);
        </script>

        <!-- Each line is that of the other component. -->
        <button onclick={() => n++}>{n}</button>
        {#if n > 5}<b>{n * 2}</b>{/if}
        <button ondblclick={() => (n = 0)}>Reset</button>
    """
    test = """
        import { mount } from "svelte";
        import { expect, test } from "vitest";
        import { createApp, nextTick } from "vue";
        import A from "./A.vue";
        import B from "./B.svelte";

        test("both count", async () => {
          createApp(A).mount(document.body);
          mount(B, { target: document.body });
          const counters = ["a", "button"].map((tag) => document.querySelector(tag));
          counters.forEach((each) => each.click());
          await nextTick();
          expect(counters.map((each) => each.textContent)).toEqual(["1", "1"]);
        });
    """
    project.write({"src/A.vue": vue, "src/B.svelte": svelte, "src/both.test.js": test})
    report = project.check("--budget", "600", checks=["coverage"])
    for path, idle in (("src/A.vue", "@dblclick"), ("src/B.svelte", "ondblclick")):
        ran = [
            (s["line"], s["executed"]) for s in report["statements"] if s["path"] == path and s["line"] > 5
        ]
        assert ran == [(6, True), (6, True), (7, True), (7, False), (8, False)]
        warnings = [f["message"] for f in report["findings"] if (f["path"], f["level"]) == (path, "warning")]
        assert warnings == [f"no test runs the changed template.{idle}()"]


def test_a_condition_that_is_tested_one_way_is_a_warning(project):
    require_program("node")
    link_packages(project.root)
    code = "export const Bar = ({ user }) => <nav><b>{user.name}</b>%s</nav>;\n"
    test = """
        import assert from "node:assert";
        import { test } from "node:test";
        import { Bar } from "./Bar.jsx";

        globalThis.React = { createElement: (tag, props, ...children) => children.filter(Boolean).join(" ") };
        test("shows the user", () => assert.equal(Bar({ user: { name: "Al", isAdmin: true } }), "Al%s"));
    """
    project.commit(BASE | {"Bar.jsx": code % "", "bar.test.js": test % ""})
    project.write({"Bar.jsx": code % "{user.isAdmin && <a>Delete</a>}", "bar.test.js": test % " Delete"})
    report = project.check("--test-command", "node --import tsx bar.test.js", checks=["mutants"])
    assert report.rules() == {"condition-unguarded"}
    assert (
        report.finding("condition-unguarded")["message"] == "no test notices `user.isAdmin` made always true"
    )
