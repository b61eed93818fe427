"""Which statements of a function count as its effects."""

import textwrap

import pytest

from couldfail.languages import language_of

FRAMES = {
    "py": "def handle(store, key):\n{}\n    return 204\n",
    "js": "async function handle(store, key, res) {{\n{}\n    return 204;\n}}\n",
    "go": "package a\nfunc handle(w Writer, store *Store, key string) int {{\n{}\n    return 204\n}}\n",
    "rs": "fn handle(store: &mut Store, key: u8) -> u8 {{\n{}\n    204\n}}\n",
    "java": "class A {{ int handle(Store store, int key) {{\n{}\n    return 204;\n}} }}\n",
}
# `!` ends each line that is an effect.
BODIES = [
    (
        "py",
        "order = store[key]\nvalidate(order)\norder['state'] = 'off'!\nstore.stock[key] += 1!\ndel store[key]!",
    ),
    ("py", "global total\ntotal += 1!\ncount = 0\ncount += 1"),
    ("py", "mailer.send(\n    key)!"),
    ("py", "gateway.capture(key)!\nreserve(key)!"),
    ("py", "prepare(key)"),
    ("py", "with open(key, 'w') as file:\n    file.write(store)!"),
    ("py", "rows = []\nrows.append(key)\nmail = Mail()\nmail.to = key\nsmtp.send(mail, rows)!"),
    ("py", "order = Order(key)\norder.add_line(1)\norder.save()!\nreturn order"),
    ("py", "log.info(key)\nprint(key)\nmetrics.add(key)\nREQUEST_COUNTER.labels(key).inc()\nstore.hits += 1"),
    ("py", "_cache[key] = 1\nstore.cache.set(key, 1)"),
    ("py", "if key in store:\n    return store[key]\nvalue = work(key)\nstore[key] = value\nreturn value"),
    (
        "py",
        "value = store.get(key)\nif value is None:\n    value = work(key)\n    store[key] = value\nreturn value",
    ),
    ("py", "if key in store:\n    return 409\nuser = make(key)\nstore[key] = user!\nreturn user"),
    ("py", "try:\n    work(key).x\nexcept OSError:\n    store.remove(key)\nfinally:\n    store.busy = False"),
    ("py", "store.close()\nstore.lock.release()\nos.remove(tmp_path)\nstore.release(key)!\nos.remove(key)!"),
    (
        "js",
        "store.stock[key] += 1;!\nawait store.save(key);!\ndelete store.open[key];!\nres.status(204).end();",
    ),
    (
        "js",
        "let n = 0;\nn += 1;\ntotal++;!\nconst out = key.map((k) => k);\nout.push(n);\nconsole.log(n);\nclearTimeout(n);",
    ),
    ("js", "key.forEach((item) => {\n  store.add(item);!\n});"),
    ("js", "if (key) store.add(key);!\nelse n();!"),
    ("js", "try { work(key).x } finally { store.busy = false; }\ncache.set(key, 1);"),
    (
        "go",
        "order := store.Get(key)\norder.State = 1!\nstore.Count++!\nstore.events <- key!\nw.WriteHeader(204)",
    ),
    ("go", "if err := store.Save(key); err != nil {!\n  http.Error(w, key, 500)\n}\n_, err := db.Exec(key)!"),
    (
        "go",
        "store.mu.Lock()\ndefer store.mu.Unlock()\nvar out []int\nout = append(out, 1)\nerr := validate(key)",
    ),
    (
        "rs",
        "let mut out = Vec::new();\nout.push(key);\nstore.total += 1;!\nstore.save(key)?;!\nassert!(key > 0);",
    ),
    (
        "java",
        "int n = 0;\nn++;\ntotal += n;!\nstore.put(key, n);!\nList<A> out = new ArrayList<>();\nout.add(n);",
    ),
]


@pytest.mark.parametrize(("suffix", "body"), BODIES)
def test_effects_are_told_from_guards_replies_and_housekeeping(suffix, body):
    marked = FRAMES[suffix].format(textwrap.indent(body, "    "))
    data, language = marked.replace("!\n", "\n").encode(), language_of(f"a.{suffix}")
    mutation = language.without_effects(data, language.outline(data).functions[0])
    found = [statement.end_line for statement in mutation.removed] if mutation else []
    assert found == [number for number, line in enumerate(marked.splitlines(), 1) if line.endswith("!")]
    assert not mutation or language.outline(mutation.data)
