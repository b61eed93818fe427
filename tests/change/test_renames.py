"""Each side's tests, rewritten for the other side's code. Nothing is run here."""

import pytest

from couldfail.change.lineage import lineage
from couldfail.change.renames.applying import adapted_tests
from couldfail.change.renames.finding import renames
from tests.reading import MemoryChange

PYTHON = {
    "price.py": """
        LIMIT = 90
        class Cart:
            def total(self):
                return 0
        def calc(cents, pct, rounding=ROUND_UP):
            if pct > LIMIT:
                raise ValueError("refused")
            return {"net": cents * (100 - pct) // 100, "state": "open"}
    """,
    "test_price.py": """
        from price import LIMIT, Cart, calc
        @pytest.mark.parametrize("pct, left", [(10, 90)])
        def test_takes_off(pct, left):
            assert calc(100, pct=pct, rounding=ROUND_UP) == {"net": left, "state": "open"}
        def test_refuses(monkeypatch):
            monkeypatch.setattr("price.LIMIT", 5)
            with pytest.raises(ValueError):
                calc(Cart().total(), LIMIT + 1)
    """,
}
SCRIPT = {
    "price.js": """
        export const LIMIT = 90;
        export const State = { OPEN: "open" };
        export function calc(cents, options) {
          return { net: Math.round((cents * (100 - options.pct)) / 100), state: State.OPEN };
        }
    """,
    "price.test.js": """
        import { calc, LIMIT, State } from "./price.js";
        describe("calc", () => {
          it("takes off", () => {
            expect(calc(100, { pct: LIMIT })).toEqual({ net: Math.round(10), state: State.OPEN });
            expect(calc(1, { pct: 0 })["state"]).toBe("open");
          });
        });
    """,
}


def replaced(files, old, new):
    return MemoryChange(files, {path: text.replace(old, new) for path, text in files.items()})


@pytest.mark.parametrize(
    ("files", "old"),
    [(PYTHON, name) for name in ("calc", "pct", "LIMIT", "net", "Cart", "total")]
    + [(SCRIPT, name) for name in ("calc", "pct", "LIMIT", "net", "OPEN", "state")],
)
def test_tests_that_follow_a_rename_are_intact(files, old):
    change = replaced(files, old, "fresh")
    assert renames(change) == {old: "fresh"}
    assert not lineage(change).edited
    (back,) = adapted_tests(change, "new").values()
    assert back.data.replace(b'describe("fresh', b'describe("calc') == change.read("old", back.path)


@pytest.mark.parametrize(
    ("files", "old", "new"),
    [
        (PYTHON, "ValueError", "TypeError"),
        (PYTHON, "ROUND_UP", "ROUND_DOWN"),
        (PYTHON, '"open"', '"shut"'),
        (SCRIPT, "round", "floor"),
        (SCRIPT, '"open"', '"shut"'),
    ],
)
def test_another_value_is_no_rename(files, old, new):
    assert not adapted_tests(replaced(files, old, new), "old")


def test_a_word_that_has_another_meaning_too_is_renamed_only_where_its_author_did():
    source = "class Store:\n    def {}(self, key):\n        return self.rows[key]\n"
    test = "def test_it():\n    assert Store().{}('a').get('b') == 1\n"
    before, after = (
        {"store.py": source.format(n), "test_store.py": test.format(n)} for n in ("get", "fetch")
    )
    assert adapted_tests(MemoryChange(before, after), "old")["test_store.py"].text == after["test_store.py"]


def test_a_feature_that_replaces_another_is_no_rename():
    before = {
        "a.py": "def area(r):\n    return PI * r * r\n",
        "test_a.py": "def test_area():\n    assert area(1)\n",
    }
    after = {
        "a.py": "def greet(name):\n    return 'Hi ' + name.title()\n",
        "test_a.py": "def test_greet():\n    assert greet('a')\n",
    }
    assert not renames(MemoryChange(before, after))


@pytest.mark.parametrize(
    ("suffix", "function", "importing", "expected"),
    [
        ("py", "def {}():\n    return 1\n", "from {} import {}\n", "from b import moved"),
        (
            "js",
            "export function {}() {{ return 1 }}\n",
            "import {{ {1} }} from './{0}.js'\n",
            'moved } from "./b.js"',
        ),
        (
            "js",
            "function {}() {{ return 1 }}\n",
            "const {{ {1} }} = require('./{0}')\n",
            'moved } = require("./b")',
        ),
    ],
)
def test_a_moved_name_is_imported_from_its_new_home(suffix, function, importing, expected):
    a, b, test = f"a.{suffix}", f"b.{suffix}", f"tests/test_a.{suffix}"
    before = {
        a: function.format("kept") + function.format("moved"),
        test: importing.format("a", "kept, moved"),
    }
    after = {a: function.format("kept"), b: function.format("moved")}
    after[test] = importing.format("a", "kept") + importing.format("b", "moved")
    text = adapted_tests(MemoryChange(before, after), "old")[test].text
    assert expected in text and text.count("\n") == 1


def test_a_new_name_is_left_out_of_a_scripts_imports():
    after = {
        "price.js": SCRIPT["price.js"] + "export const tax = (n) => n;\n",
        "fees.js": "export default 3;\n",
        "price.test.js": "import fees from './fees.js';\nimport {\n  calc,\n  tax,\n} from './price.js';\n",
    }
    text = adapted_tests(MemoryChange(SCRIPT, after), "new")["price.test.js"].text
    assert text.split("\n") == ["", 'import { calc } from "./price.js"; ', "", "", "", ""]
