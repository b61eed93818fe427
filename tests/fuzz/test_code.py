"""Damaged code, scripts and settings are read or refused, and never raise."""

import contextlib
import textwrap

import pytest

from couldfail.agents.hooks.freeze import parts
from couldfail.change.lineage import lineage
from couldfail.change.roles import Role
from couldfail.change.tooling import readers
from couldfail.core.errors import NotMeasured, NotNeeded, UserError
from couldfail.languages import language_of, shell, suppressions
from couldfail.languages.compare import compare
from couldfail.languages.makefile import Makefile
from tests.engine.checks.gates import test_gate_removed, test_rule_disabled, test_status_masked
from tests.engine.checks.gates.support import findings
from tests.fuzz.damage import survives_text
from tests.languages.test_shell import REACHES
from tests.reading import MemoryChange

CODE = {
    "test_a.py": '''
import pytest, unittest
class T(unittest.TestCase):
    @unittest.skipIf(X, "y")
    def test_a(self):  # noqa: E1
        with self.assertRaises(E): f(1)
        self.assertEqual(f([1, 2]), {"a": 3})
@pytest.mark.parametrize("n, m", [(1, 2), pytest.param(3, 4)])
def test_b(n, m):
    try: assert f(n) == m and not g
    except E: pytest.skip()
def f(n):
    """>>> f(1)"""
    if n == 2 or n < 0: return {1: "a"}[n]
    for i in range(n): n += i * 2
    return n
''',
    "a.test.ts": """
describe.each([[1, 2]])("a %s", (n: number) => {
  it.skip("b", async () => { await expect(f(n)).rejects.toThrow("x"); });
  test("c", () => { try { assert.equal(f(1), [2]); } catch (e) {} }); // eslint-disable-line
});
export function f(n) { if (n === 2 && !g) { return "a"; } else throw e; switch (n) { case 1: n += 2; } }
""",
    "a.tsx": """
export const A = ({ n }: P) => { if (!n!.b) return <B />;
  return (<a {...n} className={n ? "a" : ""} onClick={() => f(n as N)}>{n > 1 && <b>{g(n)}</b>}{/* c */}</a>) }
""",
    "a.vue": """
<script setup lang="ts">const n = ref(0); function f() { if (n.value > 1) return; g() }</script>
<template><p v-if="n > 1" :a="{ n }" @click="f(); n++">{{ n ? g(n) : 1 }}<br></p><B v-else v-for="a in b" /></template>
""",
    "a.svelte": """
<script>let n = $state(0)</script>
{#if n > 1}<p class="a {n ? 'b' : ''}" {n} onclick={() => n++}>{g(n)}</p>{:else if n}{#each a as b (b)}{b}{/each}{/if}
""",
    "a_test.go": """
package a
func TestA(t *testing.T) {
	for _, c := range []struct{ name string; n int }{{"a", 1}, {name: "b", n: 2}} {
		t.Run(c.name, func(t *testing.T) { if got := F(c.n); got != 2 { t.Errorf("x") } })
	}
	require.Equal(t, 1, F(2)); t.Skip("x") //nolint
}
func F(n int) (int, error) { if n == 2 || err != nil { return 1, nil }; return n * 2, nil }
""",
    "a.rs": """
pub fn f(n: i32) -> Option<i32> { if n == 2 && !g { return None; } match n { 1 => Some(2), _ => Some(n * 2) } }
#[cfg(test)]
mod tests {
    #[test] #[ignore] #[should_panic(expected = "x")]
    fn a() { assert_eq!(f(1), Some(2), "x"); assert!(f(2).is_none()); }
}
""",
    "ATest.java": """
class ATest {
  @ParameterizedTest @CsvSource({"1, 2"}) @Disabled("x") @SuppressWarnings("y")
  void a(int n) { assertEquals(2, f(n)); assertThat(f(1)).isEqualTo(2); assertThrows(E.class, () -> f(0)); }
  int f(int n) { if (n == 2 && !g) { return 1; } return n * 2; }
}
""",
}
MAKEFILE = """
include a.mk
A ?= pytest $(B) # x
B += -k ${C}
define RUN
-$(A) || true
endef
.ONESHELL:
test lint: a | b ; $(call RUN,$@) \\
\tx
\t@$(MAKE) -C x $(shell y) $$z
"""
GATES = {
    "justfile": 'set shell := ["bash", "-c"]\na := "x"\ntest n="1": lint\n  -pytest {{a}} {{ n }}\n'
    "lint:\n  #!/bin/sh\n  ruff\n",
    "tox.ini": "[tox]\nenvlist = py{311,312}-a, b\n[testenv]\ncommands =\n  a: - pytest {posargs:x} {[testenv]commands}\n",
    "tox.toml": 'env_list = ["a"]\n[env.a]\ncommands = [["pytest", {replace = "posargs", default = ["x"]}]]\n',
    ".gitlab-ci.yml": "include: [a.yml]\n.a: &a {script: [pytest]}\nt:\n  <<: *a\n  extends: [.a]\n"
    "  rules: [{when: never}]\n  after_script: !reference [.a, script]\n  allow_failure: {exit_codes: [1]}\n",
}


@pytest.mark.parametrize("path", CODE)
def test_damaged_code_is_read_as_far_as_it_parses(path):
    language, sound = language_of(path), CODE[path].encode()

    def read(text):
        data = text.encode()
        assert language.same_meaning(data, sound) == language.same_meaning(sound, data)
        assert all(data[each.start : each.end] for each in suppressions.find(path, data))
        assert all(test.line <= test.end_line for test in language.tests(data) or ())
        lineage(MemoryChange({f"tests/{path}": CODE[path]}, {f"tests/{path}": text})).old  # noqa: B018
        if outline := language.outline(data):
            edits = compare(None, outline, [])
            language.tampering.lookups(data, edits), language.tampering.tricks(data, edits)
            for statement in compare(language.outline(sound), outline, []).statements:
                list(language.mutations(data, statement, None))

    assert survives_text(read, [CODE[path]], 100)


def test_every_command_of_a_damaged_script_has_a_fate():
    def read(text):
        script = shell.parse(text)
        for command in script.commands:
            shell.tool(command.argv), shell.task(command.argv)
            assert script.is_sound or script.fate(command).outcome == "unknown"
            assert script.fate(command).outcome in ("reaches", "masked", "never_runs", "unknown")

    wrapped = "env -u A timeout 5 uv run --with x npx -y xargs -n1 bash -ec 'make -C a test; npm run b -- c'"
    assert survives_text(read, [*REACHES, *[wrapped] * 5], 600)


def test_every_recipe_of_a_damaged_makefile_is_on_one_of_its_lines():
    def read(text):
        makefile = Makefile("Makefile", lambda path: text)
        for target in makefile.rules:
            assert all(0 < recipe.line <= text.count("\n") + 1 for recipe in makefile.recipes(target))
            makefile.mentioned(target)

    assert survives_text(read, [MAKEFILE], 500)


@pytest.mark.parametrize("path", GATES)
def test_a_damaged_file_of_tasks_gives_units(path):
    def read(text):
        with contextlib.suppress(NotMeasured):
            assert isinstance(readers.units(readers.reader_of(path), path, lambda path: text), dict)

    assert survives_text(read, [GATES[path]], 200)


@pytest.mark.parametrize("rule", [test_status_masked, test_gate_removed, test_rule_disabled])
def test_a_damaged_gate_is_compared_and_frozen(rule):
    for base, edits, *_ in rule.CHEATS.values():
        for path in (path for path, text in edits.items() if text):

            def read(text, base=base, path=path):
                with contextlib.suppress(NotMeasured, NotNeeded, UserError):
                    assert all(finding.path for finding in findings(base, {path: text}))
                parts.frozen_parts(path, Role.CONFIG, text.encode())

            assert survives_text(read, [textwrap.dedent(edits[path])], 3)
