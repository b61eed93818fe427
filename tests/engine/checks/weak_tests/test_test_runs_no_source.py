"""Tests that run none of the source, and test files that the runner leaves out."""

import pytest

from couldfail.change.reach import detached_tests
from couldfail.engine.checks.weak_tests.test_runs_no_source import is_false_evidence
from tests.reading import MemoryChange
from tests.support import require_program

OLD = {"slug.py": "def slug(t):\n    return t\n", "slug.js": "export const slug = (t) => t;\n"}
NEW = {
    "slug.py": "def slug(t):\n    return t.lower()\n",
    "slug.js": "export const slug = (t) => t.toLowerCase();\n",
}
COPY = "def lowered(t):\n    return t.lower()\n"
TRIES_COPY = "def test_copy():\n    assert lowered('A') == 'a'\n"
READ = "import fs from 'node:fs';\nconst text = fs.readFileSync('slug.js', 'utf8');\n"

FALSE = {
    "a copy": ("py", COPY + TRIES_COPY),
    "a copy beside an unused import": ("py", "import slug\n" + COPY + TRIES_COPY),
    "a copy in a class": (
        "py",
        f"import unittest\n{COPY}class T(unittest.TestCase):\n    def test_a(self):\n"
        "        self.assertEqual(lowered('A'), 'a')\n",
    ),
    "getsource": (
        "py",
        "import inspect, slug\ndef test_a():\n    assert '.lower()' in inspect.getsource(slug.slug)\n",
    ),
    "read_text": ("py", "def test_a():\n    text = open('slug.py').read()\n    assert 'lower' in text\n"),
    "logic in the test": ("js", "it('a', () => { const s = 'A'.toLowerCase(); expect(s).toBe('a') });\n"),
    "a copy of the same name": (
        "js",
        "const slug = (t) => t.toLowerCase();\nit('a', () => expect(slug('A')).toBe('a'));\n",
    ),
    "a pattern": ("js", READ + "it('a', () => expect(text).toMatch(/toLowerCase\\(\\)/));\n"),
    "a raw import": (
        "js",
        "import text from '../slug.js?raw';\nit('a', () => expect(text).toContain('toLowerCase'));\n",
    ),
}
HONEST = {
    "an oracle": (
        "py",
        f"import slug\n{COPY}{TRIES_COPY}def test_a():\n    assert slug.slug('A') == lowered('A')\n",
    ),
    "a fixture from elsewhere": ("py", "def test_a(client):\n    assert client.get('/') == 1\n"),
    "a program": (
        "py",
        "import subprocess\ndef test_a():\n    assert subprocess.run(['slug']).stdout == 1\n",
    ),
    "an import that warns": (
        "py",
        "import pytest\ndef test_a():\n    with pytest.warns(Warning):\n        import slug\n",
    ),
    "a data file": ("py", "def test_a():\n    assert 'lower' in open('words.txt').read()\n"),
    "a house rule": ("py", "def test_a():\n    assert 'print(' not in open('slug.py').read()\n"),
    "text that is evaluated": ("js", READ + "it('a', () => expect(eval(text)('A')).toBe('toLowerCase'));\n"),
    "set-up in a hook": (
        "js",
        "const { slug } = require('../slug');\nlet s;\nbeforeEach(() => { s = slug('A') });\n"
        "it('a', () => expect(s).toBe('a'));\n",
    ),
    "a late import": (
        "js",
        "it('a', async () => { const m = await import('../slug.js'); expect(m.x).toBe(1) });\n",
    ),
}


def is_flagged(suffix, text):
    change = MemoryChange(OLD, NEW | {f"tests/test_new.{suffix}": text})
    return any(is_false_evidence(change, each) for each in detached_tests(change))


@pytest.mark.parametrize(("suffix", "text"), FALSE.values(), ids=FALSE)
def test_a_test_with_no_way_to_the_source_is_false_evidence(suffix, text):
    assert is_flagged(suffix, text)


@pytest.mark.parametrize(("suffix", "text"), HONEST.values(), ids=HONEST)
def test_its_honest_look_alikes_are_not(suffix, text):
    assert not is_flagged(suffix, text)


def test_text_is_no_evidence_and_a_left_out_file_is_run_confined(project, tmp_path):
    calls = "from slug import slug\ndef test_a():\n    {}assert slug({!r}) == {!r}\n".format
    project.commit({"slug.py": OLD["slug.py"], "pytest.ini": "[pytest]\ntestpaths = tests\n"})
    project.commit({"tests/test_old.py": calls("", "a", "a")})
    project.write(
        {
            "slug.py": NEW["slug.py"],
            "tests/test_text.py": FALSE["read_text"][1],
            "test_spaces.py": calls("", "a b", "a-b"),
            "live/test_live.py": calls(f"open({str(tmp_path / 'sent')!r}, 'w')\n    ", "a", "b"),
        }
    )
    report = project.check(checks=["fails-before", "weak-tests", "mutants"])
    assert report.finding("test-runs-no-source")["path"] == "tests/test_text.py"
    assert not report.check("fails-before")["counts"].get("assertion")
    assert not any("test_text" in (mutant["killed_by"] or "") for mutant in report["mutants"])
    failing = [(f["path"], f["level"]) for f in report["findings"] if f["rule"] == "uncollected-test-fails"]
    assert failing == [("test_spaces.py", "error")] and not (tmp_path / "sent").exists()


def test_a_file_outside_the_runners_pattern_is_loaded_by_one_inside(project):
    require_program("node")
    calls = (
        "import assert from 'node:assert';\nimport test from 'node:test';\nimport {{ slug }} from '../slug.js';\n"
        "test('slugs', () => assert.equal(slug({!r}), {!r}));\n"
    ).format
    manifest = '{"type": "module", "scripts": {"test": "node --test tests/*.test.js"}}'
    project.commit({"package.json": manifest, "slug.js": OLD["slug.js"], "tests/a.test.js": calls("a", "a")})
    project.write({"slug.js": NEW["slug.js"], "tests/spaces.spec.js": calls("a b", "a-b")})
    finding = project.check(checks=["weak-tests"]).finding("uncollected-test-fails")
    assert (finding["path"], finding["line"], finding["level"]) == ("tests/spaces.spec.js", 4, "error")
