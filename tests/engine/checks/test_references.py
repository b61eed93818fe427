import json
import sys

import pytest

from couldfail.core.errors import NotNeeded
from couldfail.core.options import CheckOptions
from couldfail.engine.checks import references
from couldfail.engine.pipeline.checker import open_checker
from couldfail.engine.runners.javascript import misfits as in_javascript
from couldfail.engine.runners.python.misfits import misfits
from tests.engine.runners.shops import NODE_MODULES
from tests.reading import MemoryChange
from tests.support import require

TEST = "def test_nothing():\n    pass\n"
STORE = """
    class Store:
        def put(self): ...
    class Shape: ...
    class Circle(Shape):
        def radius(self): ...
    class Row: ...
    Row.__getattr__ = lambda self, name: int
    """
# Each line that would crash says so.
UNTESTED = """
    import datetime, os, sys
    from shop.store import Row, Shape, Store
    def broken(store: Store):
        store.save()  # crashes
        os.path.exist("a")  # crashes
        store.put(force=True)  # crashes
        from shop.missing import thing  # crashes
        return totl  # crashes
    def honest(store: Store, shape: Shape, name: str | None, later: "Unknown"):
        shape.radius()
        name.upper()
        store.note = 1
        store.note.bit_length()
        Row().precedent()
        import not_installed
        try:
            datetime.newer()
        except AttributeError:
            pass
        if sys.platform == "win32":
            os.startfile("a")
        return len(1)
    """


@pytest.fixture
def places(project, monkeypatch):
    """Every line that the check reports."""
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)

    def check():
        with open_checker(CheckOptions(project.root, python=sys.executable)) as case:
            findings = references.check(case.contexts[0]).findings
        return {f"{at.path}:{at.line}" for finding in findings for at in (finding, *finding.related)}

    return check


def marked(project, *paths):
    lines = ((path, enumerate((project.root / path).read_text().splitlines(), 1)) for path in paths)
    return {f"{path}:{number}" for path, rows in lines for number, row in rows if row.endswith("crashes")}


def test_only_what_would_crash_is_reported(project, places):
    project.commit(
        {
            "shop/__init__.py": "",
            "shop/store.py": STORE,
            "shop/old.py": "from shop.store import Row\ndef f():\n    Row().precedent()\n",
            "shop/money.py": "def price(cents): ...\n",
            "shop/due.py": "from shop.money import price\ndef due():\n    return price(1)  # crashes\n",
            "shop/namesake.py": "def price(cents): ...\ndef due():\n    return price(1)\n",
            "shop/swapped.py": "from shop.money import price\nglobals()['price'] = abs\ndef due():\n    return price(1)\n",
            "test_real.py": TEST,
        }
    ).write(
        {
            "shop/money.py": "def price(cents, currency): ...\n",
            "shop/untested.py": UNTESTED,
            "shop/dynamic.py": "from shop.store import Row\ndef f():\n    return Row().anything()\n",
            "shop/mocked.py": "from zipfile import ZipFile\ndef f():\n    ZipFile('a').add('b')  # crashes\n",
            "test_real.py": "from shop import dynamic, swapped\ndef test_it():\n    assert dynamic.f() < swapped.due()\n",
            "test_mocked.py": "from unittest.mock import patch\nfrom shop import mocked\n"
            "def test_it():\n    with patch('shop.mocked.ZipFile'):\n        mocked.f()\n",
        }
    )
    assert places() == marked(project, "shop/untested.py", "shop/due.py", "shop/mocked.py")


def test_code_that_ran_with_real_objects_needs_no_checker(project, places):
    test = "import a\ndef test_f():\n    assert a.f()\n"
    project.commit({"test_a.py": test, "a.py": "def f():\n    return 1\n"}).edit("a.py", "1", "2")
    with pytest.raises(NotNeeded):
        places()


def test_the_projects_typescript_reads_plain_javascript(project, places):
    code = """
        import { price, cost } from "./money.js";
        import { gone } from "./gone.js"; // crashes
        import logo from "./logo.svg";
        function Till() { this.open = true; }
        /** @param {number} digits */
        function round(digits) {}
        export function due(options = {}) {
          [1].flatten(); // crashes
          options.onDone();
          new Till().on("sale");
          round();
          price(1, 2, 3);
          process.exit(__VERSION__);
          return totl; // crashes
        }
        """
    project.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": json.dumps({"type": "module", "scripts": {"test": "node --test"}}),
            "money.js": "export function price() {}\nexport function fee() {}\n",
            "old.js": 'import { fee } from "./money.js"; // crashes\n',
        }
    ).write({"money.js": "export function price() {}\nexport function cost() {}\n", "due.js": code})
    (project.root / "node_modules").symlink_to(require(NODE_MODULES.exists() and NODE_MODULES, "TypeScript"))
    assert places() == marked(project, "due.js", "old.js")


def test_a_caller_that_a_new_signature_left_behind_is_found_without_typescript(project, places):
    user = 'import {{ page }} from "./page.js";\nexport const first = (all) => page(all, {}); {}\n'.format
    project.commit(
        {
            "package.json": json.dumps({"type": "module", "scripts": {"test": "node --test"}}),
            "page.js": "export function page(all, number, size) { return all; }\n",
            "archive.js": user("1, 3", "// crashes"),
            "home.js": user("1, 3", ""),
            "always_wrong.js": user("1, 3, 5", ""),
        }
    ).write(
        {
            "page.js": "export function page(all, { number, size }) { return all; }\n",
            "home.js": user("{ size: 3 }", ""),
        }
    )
    assert places() == {"archive.js:2", "page.js:1"}


def test_a_command_that_cannot_take_its_new_option_is_reported(project, places):
    code = "import click\n@click.command()\n{}def show(tags=()):\n    print(tags)\n".format
    project.commit({"cli.py": code(""), "test_real.py": TEST}).write(
        {"cli.py": code("@click.option('--tag')\n")}
    )
    assert places() == {"cli.py:4"}


@pytest.mark.parametrize(
    ("asked", "found"), [("shop:cart", ["page.html:1"]), ("shop:basket", []), ("login", [])]
)
def test_a_template_must_follow_a_routes_new_name(asked, found):
    urls = "urlpatterns = [path('c/', view, name='{}')]\n".format
    change = MemoryChange(
        {"urls.py": urls("cart"), "page.html": f"{{% url '{asked}' %}}"}, {"urls.py": urls("basket")}
    )
    assert [f"{each.at.path}:{each.at.line}" for each in misfits(change)] == found


@pytest.mark.parametrize(("call", "lines"), [("report()", [5]), ("pass", [])])
def test_a_script_must_define_what_it_uses_above_its_guard(call, lines):
    script = f"def main():\n    {call}\nif __name__ == '__main__':\n    main()\ndef report():\n    print(1)\n"
    assert [each.at.line for each in misfits(MemoryChange({}, {"cli.py": script}))] == lines


@pytest.mark.parametrize(
    ("other", "is_stale"),
    [
        ("bus.on('saved', f)", True),
        ("bus.on('stored', f)", False),
        ("bus.on('saved', f); send('saved')", False),
    ],
)
def test_a_listener_must_follow_an_events_new_name(other, is_stale):
    form = "export function save(bus) {{ bus.emit('{}', 1); }}\n".format
    change = MemoryChange({"form.js": form("saved"), "list.js": other}, {"form.js": form("stored")})
    change.measures = bool
    assert [each.at.path for each in in_javascript.misfits(change)] == ["list.js"] * is_stale


@pytest.mark.parametrize(
    ("manifest", "head", "is_missing"),
    [
        ({"type": "module"}, "", True),
        ({}, "", False),
        ({"type": "module"}, "const require = createRequire(import.meta.url);\n", False),
        ({"type": "module", "scripts": {"build": "esbuild a.js"}}, "", False),
    ],
)
def test_node_must_have_the_require_that_a_module_calls(manifest, head, is_missing):
    code = head + "export function f() { return require('node:os').EOL; }\n"
    change = MemoryChange({"package.json": json.dumps({"main": "a.js", **manifest})}, {"a.js": code})
    change.measures = bool
    assert bool(list(in_javascript.misfits(change))) is is_missing
