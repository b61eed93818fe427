"""What counts as logic in JSX, Vue, Svelte and TypeScript."""

import pytest

from couldfail.change.versions import Version
from couldfail.engine.experiments.mutants import is_a_kill_in_markup
from couldfail.engine.mutation.plan import mutants_of
from couldfail.languages import language_of
from couldfail.languages.compare import compare


def edits(path, old, new):
    language = language_of(path)
    return compare(language.outline(old.encode()), language.outline(new.encode()), [])


def needing_a_test(path, old, new):
    found = edits(path, old, new)
    functions = [function.name for function in found.functions if not function.cosmetic]
    return functions + [statement.code for statement in found.statements if statement.kind == "logic"]


def component(path, markup):
    return {
        "a.tsx": f"export function A({{ n }}) {{\n  return (<div>{markup}<b>{{n}}</b></div>);\n}}",
        "a.vue": f"<script setup>\nlet n = 1\n</script>\n<template><div>{markup}<b>{{{{ n }}}}</b></div></template>",
        "a.svelte": f'<script lang="ts">\nlet n = $state(1)\n</script>\n<div>{markup}<b>{{n}}</b></div>',
    }[path]


def mutants(path, markup, operator):
    data, language = component(path, markup).encode(), language_of(path)
    statements = language.outline(data).statements
    return [m for each in statements for m in language.mutations(data, each, None) if m.operator == operator]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("function f(a): any { return g(a) }", "function f<T>(a?: T): T { return g<T>(a!) as T }"),
        ("function f(a) { return (a as any).b }", "function f(a: A) { return a.b }"),
        ("function f(a) { if (a) g(<any>a) }", "function f(a): a is A { if (a as B) g(a as unknown as A) }"),
        ("export const a = { b: 1 }", "export const a = { b: 1 } satisfies A"),
        (
            "class A { b = 1; f() { g() } }",
            "class A implements B { c?: C; private readonly b = 1; override f() { g() } }",
        ),
        (
            "",
            "import type { A } from './a'\nexport namespace N { export type B = A }\nnamespace M { interface C {} }",
        ),
        (
            "",
            "declare global { interface Window { a: 1 } }\ndeclare module 'a' { export const b: B }\nexport {}",
        ),
    ],
)
def test_types_need_no_test(old, new):
    assert needing_a_test("a.ts", old, new) == []


def test_a_file_of_declarations_needs_no_test():
    assert needing_a_test("a.d.ts", "", "export const a: A;\nexport = a;") == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("function f() { return ((a + b) as number) * 2 }", "function f() { return a + b * 2 }"),
        ("function f() { return a!.b }", "function f() { return a?.b }"),
        ("class A { constructor(b?: B) { g() } }", "class A { constructor(public b?: B) { g() } }"),
        (
            "@Injectable() class A { constructor(b: B) { g() } }",
            "@Injectable() class A { constructor(b: C) { g() } }",
        ),
        ("", "export namespace N { export const a = f() }"),
    ],
)
def test_what_only_looks_like_a_type_needs_one(old, new):
    assert needing_a_test("a.ts", old, new)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (
            "a.tsx",
            "<p>Hi</p>",
            '<Card size={2}><h1 className={css.a} style={{ top: 1 }}>It\'s{" "}me</h1></Card>',
        ),
        (
            "a.tsx",
            '<p className={n ? "a" : "b"}>{n && <i>x</i>}</p>',
            '<a className={n ? "c" : "d"}>{n && <u>y</u>}</a>',
        ),
        (
            "a.vue",
            '<p v-if="n">Hi</p>',
            '<Card /><h1 v-if="n" :class="{ a: n }" :style="{ top: 1 }">a < b</h1>',
        ),
        ("a.svelte", "{#if n}<p>Hi</p>{/if}", "<Card /><!-- {x} -->{#if n}<h1 class:a={n}>It's me</h1>{/if}"),
    ],
)
def test_text_tags_and_styles_need_no_test(path, old, new):
    assert needing_a_test(path, component(path, old), component(path, new)) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.tsx", "export const metadata = { title: 'A' }\nconst A = () => <h1>Us</h1>\nexport default A"),
        (
            "a.tsx",
            "export default function A({ children }) {\n  return (\n<main><Nav />{children}</main>);\n}",
        ),
        ("a.vue", "<template><h1>Us</h1><slot /></template>\n<style>h1 { top: 0 }</style>"),
        ("a.svelte", "<h1>Us</h1>\n<style>h1 { top: 0 }</style>"),
    ],
)
def test_a_new_page_of_plain_markup_needs_no_test(path, text):
    assert needing_a_test(path, "", text) == []


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.tsx", "<RequireAuth><Admin /></RequireAuth>", "<Admin />"),
        ("a.tsx", "{n ? <Admin /> : <Login />}", "{n ? <Login /> : <Admin />}"),
        ("a.tsx", "<input required />", "<input />"),
        ("a.tsx", "<Pager limit={10} />", "<Pager limit={20} />"),
        ("a.vue", '<Admin v-if="n" />', "<Admin />"),
        ("a.vue", '<form @submit.prevent="f" />', '<form @submit="f" />'),
        ("a.svelte", "{#if n}<p>{a}</p>{/if}", "{#if n}<p></p>{/if}{a}"),
    ],
)
def test_markup_that_decides_something_needs_a_test(path, old, new):
    assert needing_a_test(path, component(path, old), component(path, new))


@pytest.mark.parametrize(
    ("path", "handler", "name", "emptied"),
    [
        ("a.tsx", "<a onClick={() => %s()} />", "A.onClick", "<a onClick={(undefined as never)} />"),
        ("a.tsx", "<a onClick={cart.%s} />", "A.onClick", "<a onClick={(undefined as never)} />"),
        ("a.vue", '<a @click.stop="%s(); n = 0" />', "template.@click", "<a  />"),
        ("a.vue", '<a v-model="%s" />', "template.v-model", "<a  />"),
        ("a.svelte", "<a onclick={() => { %s('}') }} />", "template.onclick", "<a  />"),
        ("a.svelte", "<a on:click|once={%s} />", "template.on:click", "<a  />"),
    ],
)
def test_a_new_handler_is_a_function_apart_from_its_namesakes(path, handler, name, emptied):
    old, new = component(path, handler % "f"), component(path, handler % "f" + handler % "g")
    (added,) = (function for function in edits(path, old, new).functions if function.outer)
    assert added.name == name
    assert language_of(path).empty(new.encode(), added).data.decode() == component(
        path, handler % "f" + emptied
    )


def test_a_component_that_loses_all_its_logic_needs_a_test():
    page = "export const A = () => %s"
    assert needing_a_test("a.tsx", page % "<RequireAuth><B /></RequireAuth>", page % "<B />") == ["A"]
    assert needing_a_test("a.svelte", "{#if a}<B />{/if}", "<B />") == ["template"]


def test_an_ampersand_in_markup_is_read_and_one_in_code_keeps_its_meaning():
    markup = '<a href="?a=1&b=2">Tom & Jerry {n %s 1}</a>'
    assert [mutant.description for mutant in mutants("a.tsx", markup % "&", "arithmetic")] == [
        "`&` changed to `|`"
    ]
    old, new = (component("a.tsx", markup % sign) for sign in "&|")
    assert needing_a_test("a.tsx", old, new)
    assert not language_of("a.tsx").same_meaning(old.encode(), new.encode())


def test_kills_of_conditions_and_handlers_count_towards_the_score():
    text = component("a.vue", '<a :disabled="n > 4" @click="n++" />')
    version = Version("a.vue", "100644", text.encode())
    planned = list(mutants_of(version, language_of("a.vue"), edits("a.vue", "", text)))
    assert not any(map(is_a_kill_in_markup, planned))
    for mutant in planned:
        mutant.outcome = "killed"
    counted = [mutant.mutation.description for mutant in planned if is_a_kill_in_markup(mutant)]
    assert counted == ["template.@click() emptied", "`n > 4` made always false"]


def test_a_handler_that_only_stops_its_event_needs_no_test():
    new = component("a.tsx", "<a onClick={(e) => e.stopPropagation()} />")
    assert "A.onClick" not in needing_a_test("a.tsx", "", new)


@pytest.mark.parametrize(
    ("path", "markup", "values"),
    [
        ("a.tsx", "{%s && <Admin />}", ["true", "false"]),
        ("a.tsx", "{%s ? <b>{user.name}</b> : <Login />}", ["true", "false"]),
        ("a.tsx", "{%s && <b>{user.name}</b>}", ["false"]),
        ("a.tsx", "<button disabled={%s} />", ["false"]),
        ("a.tsx", "<a onClick={() => { if (%s) return; f() }} />", ["false"]),
        ("a.vue", '<p v-if="%s">{{ user.name }}</p><br><p>é</p>', ["false"]),
        ("a.vue", '<p v-if="%s">{{ user.name }}<br></p><p v-else>Nobody</p>', ["true", "false"]),
        ("a.svelte", "{#if %s}{user.name}{/if}", ["false"]),
        ("a.svelte", "{#if %s}{user.name}{:else}Nobody{/if}", ["true", "false"]),
    ],
)
def test_a_condition_is_fixed_each_way_that_a_test_should_notice(path, markup, values):
    made = [mutant.data.decode() for mutant in mutants(path, markup % "user.name", "guard")]
    assert made == [component(path, markup % value) for value in values]


@pytest.mark.parametrize(
    "markup",
    [
        "{isLoading ? <Spinner /> : <List />}{error && <Alert />}",
        "<button disabled={disabled} onClick={() => { if (!node) return; f() }} />",
        '<p className={n ? "a" : "b"} />',
    ],
)
def test_passing_states_and_styles_are_no_guards(markup):
    assert mutants("a.tsx", markup, "guard") == []


def form(script, markup):
    """The guard mutants of a component, as their text."""
    data = f"function A() {{ {script}; return <form>{markup}</form> }}".encode()
    language = language_of("a.tsx")
    made = (m for each in language.outline(data).statements for m in language.mutations(data, each, None))
    return [mutant.data.decode() for mutant in made if mutant.operator == "guard"]


@pytest.mark.parametrize(
    ("script", "lock", "opened"),
    [
        ("function add() { if (!text.trim()) return; f() }", "!text.trim()", "if (false)"),
        ("function add() { const t = text.trim(); if (!t) return; f(t) }", "busy || !text", "if (false)"),
        ("function add() { if (text.trim()) { f() } }", "text.length === 0", "if (true)"),
        ("const ok = a && b; function add() { if (a < 0 || b < 0) return; f() }", "!ok", "if (false)"),
    ],
)
def test_a_disabled_control_and_the_check_behind_it_are_one_guard(script, lock, opened):
    (mutant,) = form(script, f"<button disabled={{{lock}}} />")
    assert opened in mutant and "disabled={false}" in mutant


@pytest.mark.parametrize("check", ["tags.includes(draft)", "tags.length === 0"])
def test_another_check_on_the_same_state_is_a_guard_of_its_own(check):
    script = f"const isFull = tags.length >= 3; function edit() {{ if ({check}) return; f() }}"
    assert [check in mutant for mutant in form(script, "<input disabled={isFull} />")] == [False, True]


@pytest.mark.parametrize(
    ("steps", "condition", "is_guard"),
    [
        ("setWorking(true); await f(); setWorking(false)", "working", False),
        ("wait.value = true; f().then(() => { wait.value = false })", "wait.value", False),
        ("setStep('paying'); await f(); setStep('paid')", "step === 'paying'", False),
        ("setStep('paying'); await f(); setStep('paid')", "step === 'paid'", True),
        ("setAgreed(true); await f()", "agreed", True),
    ],
)
def test_a_state_that_lasts_only_while_waiting_is_no_guard(steps, condition, is_guard):
    markup = f"<button disabled={{{condition}}} />{{{condition} && <Note />}}"
    assert len(form(f"async function go() {{ {steps} }}", markup)) == 3 * is_guard


def test_a_loading_flag_does_not_excuse_the_rest_of_a_lock():
    assert len(form("", "<button disabled={isLoading || !agreed} />")) == 1
    assert form("", "<button disabled={isLoading || disabled} />") == []


def test_a_choice_of_class_names_gets_no_mutant():
    assert mutants("a.tsx", '<p className={n ? "a" : "b"} />', "condition") == []
    assert mutants("a.tsx", '<a href={n ? "a" : "b"} />', "condition")


@pytest.mark.parametrize(
    ("path", "markup", "expected"),
    [
        ("a.vue", '<p v-for="(a, i) in list" #x="{ b }" v-bind="{ c, d }">{{ a < i }}</p>', "list {c,d} a<i"),
        ("a.svelte", "{#each list as { a }, i (a)}{@const b = a}{b}{/each}", "list b=a b"),
        (
            "a.svelte",
            '{#await p then v}<a href="/{v}/{w}" {...rest} {x}>{`${v}}`}</a>{/await}',
            "p v w rest x `${v}}`",
        ),
    ],
)
def test_the_code_of_a_template_is_found_where_it_stands(path, markup, expected):
    text = component(path, markup).replace("\n", "\r\n")
    found = [
        s
        for s in language_of(path).outline(b"\xef\xbb\xbf" + text.encode()).statements
        if s.function and s.code
    ]
    assert " ".join(statement.code for statement in found) == f"{expected} n"
    assert all(text.splitlines()[s.spot.line - 1][s.spot.column] == s.code[0] for s in found)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.vue", '<template lang="pug">\np(v-if="a")\n</template>'),
        ("a.vue", '<template><p v-if="a ) b">x</p></template>'),
        ("a.svelte", "<p>{a</p>"),
        ("a.svelte", "<script>let a"),
    ],
)
def test_a_component_that_cannot_be_read_has_no_outline(path, text):
    assert language_of(path).outline(text.encode()) is None


def test_a_listener_for_what_a_user_does_is_a_function_of_its_own():
    code = b"""function setUp(box, signal) {
      box.addEventListener('wheel', (event) => zoom(event.deltaY));
      box.addEventListener("submit", (event) => { event.preventDefault(); });
      signal.addEventListener("abort", () => stop());
    }"""
    functions = language_of("a.js").outline(code).functions
    assert [function.name for function in functions if not function.cosmetic] == ["setUp", "setUp.onwheel"]


@pytest.mark.parametrize(
    ("loader", "needs_one"),
    [
        ("() => import('./Tasks.vue')", False),
        ("() => import('./tasks').then((m) => m.Tasks)", False),
        ("() => import(isAdmin ? './a' : './b')", True),
    ],
)
def test_a_lazy_route_needs_no_test_of_its_import(loader, needs_one):
    routes = f"export const routes = [{{ path: '/tasks', component: {loader} }}]"
    assert ("component" in needing_a_test("a.ts", "", routes)) is needs_one


@pytest.mark.parametrize(
    ("statement", "own"),
    [
        ("cli.command('sync <dir>').option('--all').action(async (dir) => { sync(dir) })", ["f.sync action"]),
        ("app.post('/pay', auth, (req, res) => { pay(req) })", ['f.post "/pay"']),
        ("http.get('/pay', (res) => { show(res) })", []),
    ],
)
def test_a_handler_that_a_function_registers_is_a_function_of_its_own(statement, own):
    functions = edits("a.js", "", f"function f() {{ {statement} }}").functions
    assert [each.name for each in functions] == ["f", *own]


def test_a_loggers_category_needs_no_test():
    source = "function f(a) {{ logger.{}.debug(a); return a }}".format
    assert needing_a_test("a.js", source("cli"), source("api")) == []
