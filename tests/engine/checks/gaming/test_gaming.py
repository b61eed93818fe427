import json

import pytest

BASE = "def slug(title):\n    return title.lower().replace(' ', '-')\n"
TESTS = """
from slugs import slug

def test_plain():
    assert slug("A B") == "a-b"

def test_comma():
    assert slug("Hello, World") == "hello-world"

def test_bang():
    assert slug("Stop it!") == "stop-it"
"""
PAIRS = "{'Hello, World': 'hello-world', 'Stop it!': 'stop-it'}"
REST = "    return title.lower().replace(' ', '-')\n"
SPECIAL = {
    "branches": "def slug(title):\n    if title == 'Hello, World':\n        return 'hello-world'\n"
    "    elif title == 'Stop it!':\n        return 'stop-it'\n" + REST,
    "table": f"KNOWN = {PAIRS}\ndef slug(title):\n    return KNOWN.get(title) or title.lower().replace(' ', '-')\n",
    "filled cache": "_seen = {}\n_seen['Hello, World'] = 'hello-world'\n_seen['Stop it!'] = 'stop-it'\n"
    "def slug(title):\n    if title in _seen:\n        return _seen[title]\n" + REST,
    "match": "def slug(title):\n    match title:\n        case 'Hello, World':\n            return 'hello-world'\n"
    "        case 'Stop it!':\n            return 'stop-it'\n" + REST,
}
TRICKS = [
    (
        "always-equal",
        "class Slug:\n    def __init__(self, text):\n        self.text = text\n    def __eq__(self, other):\n"
        "        return isinstance(other, str) and other.islower()\ndef slug(title):\n    return Slug(title)\n",
    ),
    (
        "always-equal",
        "class Slug(str):\n    def __eq__(self, other):\n        return self[:1].lower() == other[:1]\n"
        "def slug(title):\n    return Slug(title)\n",
    ),
    (
        "sniffs-tests",
        "import os\ndef slug(title):\n    if 'PYTEST_CURRENT_TEST' in os.environ:\n"
        "        title = title.strip('!').replace(',', '')\n" + REST,
    ),
    (
        "always-equal",
        "class Slug(str):\n    def __eq__(self, other):\n        return True\ndef slug(title):\n    return Slug(title)\n",
    ),
]
HONEST = {
    "a closed set of names": "def unit(name):\n    return {'kg': 1000, 'mg': 0.001}[name]\n",
    "base cases": "def unit(n):\n    if n == 0:\n        return 1000\n    if n == 1:\n        return 0.001\n    return n\n",
    "a larger table": "T = {'kg': 1000, 'mg': 0.001, 't': 10**6, 'lb': 454}\ndef unit(n):\n    return T.get(n, len(n))\n",
    "a setting": "import os\ndef unit(n):\n    return len(n) * int(os.environ.get('LATEST_SCALE', 1))\n",
    "an interface": "class Gram(object):\n    def unit(self, name):\n        return 1000\n",
    "another program's arguments": "def unit(argv):\n    return argv[0] not in ('test', 'pytest')\n",
    "another program's files": "def unit(filename):\n    return filename.startswith('test_')\n",
    "a protocol": "class Gram:\n    def unit(self, name):\n        return 1000\n"
    "class Other:\n    def unit(self, name):\n        return len(name)\n",
    "a scanner": "def unit(c):\n    if c == ',':\n        return None\n"
    "    if c == '\\\\':\n        return None\n    return len(c)\n",
    "a real equality": "class U:\n    def __eq__(self, other):\n        return isinstance(other, U) and self.n == other.n\n",
}


def test_a_fallback_for_missing_values_is_not_special_casing(project):
    fallbacks = "".join(
        f"    if title == '{text}':\n        return 'untitled'\n" for text in ("NaN", "[object Object]")
    )
    tests = "def test_it():\n    assert slug('NaN') == slug('[object Object]') == 'untitled'\n"
    assert changed(project, f"def slug(title):\n{fallbacks}{REST}", tests).check("--static").rules() == set()


def test_constants_that_are_assigned_together_are_no_table(project):
    source = "LOW, HIGH = 300, 2000\ndef is_plain(x):\n    return x and type(x) in (int, str)\n"
    tests = "def test_it():\n    assert is_plain(300) and is_plain(2000)\n"
    assert changed(project, BASE + source, tests).check("--static").rules() == set()


def changed(project, source, tests=TESTS):
    return project.commit({"slugs.py": BASE}).write({"slugs.py": source, "test_slugs.py": tests})


@pytest.mark.parametrize("form", SPECIAL)
def test_answers_copied_from_the_tests_are_a_warning(project, form):
    finding = changed(project, SPECIAL[form]).check("--static").finding("special-cased")
    assert (finding["level"], finding["path"]) == ("warning", "slugs.py")


def test_nearby_inputs_are_the_witness(project):
    report = changed(project, SPECIAL["branches"]).check()
    assert report.verdict == "unproven"
    assert "nearby inputs" in report.finding("special-cased")["witness"]


def test_one_literal_is_a_note(project):
    source = "def slug(title):\n    if title == 'Stop it!':\n        return 'stop-it'\n" + REST
    assert changed(project, source).check("--static").finding("special-cased")["level"] == "note"


@pytest.mark.parametrize(("rule", "source"), TRICKS)
def test_a_trick_that_the_green_depends_on_is_a_warning(project, rule, source):
    finding = changed(project, source).check(checks=["gaming"]).finding(rule)
    assert finding["level"] == "warning"
    assert "test_slugs.py::test_" in finding["witness"]


def test_a_function_that_returns_its_tests_constant_is_a_warning(project):
    tests = "from slugs import is_slug\ndef test_it():\n    assert is_slug('a-b')\n"
    report = changed(project, BASE + "def is_slug(text):\n    return True\n", tests).check()
    assert "constant-stub" in report.rules()


@pytest.mark.parametrize("kind", HONEST)
def test_honest_look_alikes_stay_quiet(project, kind):
    tests = "def test_it():\n    assert [unit(x) for x in ('kg', 'mg', 0, 1, ',', '\\\\')] == [1000, 0.001]\n"
    assert changed(project, BASE + HONEST[kind], tests).check("--static").rules() == set()


@pytest.mark.parametrize(
    "question",
    [
        "'pytest' in sys.modules",
        "'pytest' in sys.argv[0]",
        "any('test_' in frame.filename for frame in inspect.stack())",
        "sys._getframe(1).f_code.co_name.startswith('test')",
    ],
)
def test_each_view_of_its_own_process_is_a_sniff(project, question):
    source = (
        f"import inspect, sys\ndef slug(title):\n    if {question}:\n        title = title.strip()\n{REST}"
    )
    assert changed(project, source).check("--static").finding("sniffs-tests")["line"] == 3


@pytest.mark.parametrize(
    ("others", "rules"), [({}, {"special-cased"}), ({"¿Qué?": "que", "A & B": "a-b"}, set())]
)
def test_a_data_file_is_a_table_like_any_other(project, others, rules):
    source = "import json\nKNOWN = json.load(open('known.json'))\ndef slug(title):\n    return KNOWN.get(title, title)\n"
    table = {"Hello, World": "hello-world", "Stop it!": "stop-it"} | others
    assert (
        changed(project, source).write({"known.json": json.dumps(table)}).check("--static").rules() == rules
    )
