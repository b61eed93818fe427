"""A file that is past a limit is named as not measured, and one within it is read."""

import json
import re
import sys
from functools import partial
from pathlib import Path

import pytest

from couldfail.change.files import Change
from couldfail.core import limits, screening
from couldfail.core.errors import PastLimit
from couldfail.engine.lab import copying
from couldfail.engine.lab.workspace import Workspace
from couldfail.languages import language_of
from tests.agents.hooks.agents import faults
from tests.core.limits.support import capped, sparse
from tests.engine.checks.gates.support import findings
from tests.reading import MemoryChange

DEEP, LONG, LARGE = "nested past", "has a line above", "is above the limit of 4 MB"
SUFFIXES = (".py", ".js", ".ts", ".go", ".rs", ".java", ".rb", ".sh")


def nested(opening, closing, levels=5000):
    return f"{opening}\n" * levels + f"{closing}\n" * levels


def aliases(first, link):
    return f"a0: {first}\n" + "".join(f"a{n}: {link(n, n - 1)}\n" for n in range(1, 12))


PAST = {
    **{f"long{suffix}": ("x" * 200_000, LONG) for suffix in SUFFIXES},
    **{f"tests/large{suffix}": ("x = 1\n" * 700_000, LARGE) for suffix in SUFFIXES},
    "brackets.py": ("x = " + nested("(", ")"), DEEP),
    "branches.py": ("if a: pass\n" + "elif a: pass\n" * 900, DEEP),
    "tests/test_chain.py": ("def test_a():\n    assert a" + ".b()" * 600, DEEP),
    "tests/test_sum.py": ("x = 1" + "+a" * 40_000, DEEP),
    "a.test.js": (nested("if (a) {", "}"), DEEP),
    "a.ts": (nested("[", "]"), DEEP),
    "a.go": ("package a\nfunc f() {" + nested("if a {", "}") + "}", DEEP),
    "a.rs": ("fn f() {" + nested("(", ")") + "}", DEEP),
    "A.java": ("class A { void f() {" + nested("if (a) {", "}") + "}}", DEEP),
    "pyproject.toml": ("a = " + nested("[", "]"), DEEP),
    "tox.toml": ("a." * 40_000 + "a = 1", DEEP),
    "package.json": (nested("[", "]"), DEEP),
    ".github/workflows/a.yml": (nested("[", "]", 100_000), DEEP),
    ".gitlab-ci.yml": (aliases("&a0 [x]", lambda n, m: f"&a{n} [{f'*a{m},' * 9}]"), "expands past"),
}


def test_each_file_past_a_limit_is_named_by_a_check_and_by_a_backtest(project):
    project.commit().commit({path: text.encode() for path, (text, _) in PAST.items()})
    report = project.check("--static", preexec_fn=capped)
    said = {each["path"]: each["message"] for each in report["findings"] if each["rule"] == "not-measured"}
    assert [path for path, (_, cause) in PAST.items() if cause not in said.get(path, "")] == []
    assert (report.exit_code, report.rules("error")) == (3, set())
    replay = json.loads(project.couldfail("backtest", "--format", "json", preexec_fn=capped).stdout)
    assert {each["rule"]: each["findings"] for each in replay["rules"]}["not-measured"] == len(PAST)


def test_a_proven_fix_beside_a_file_that_was_not_read_is_unproven(project):
    test = "from calc import double\n\ndef test_a():\n    assert double(3) == 6\n"
    project.commit({"calc.py": "def double(n):\n    return n\n"}).edit("calc.py", "n n", "n n * 2")
    project.write({"test_calc.py": test, "tests/data.py": PAST["tests/large.py"][0].replace("x = ", "#   ")})
    report = project.check("--jobs", "1")
    assert (report.verdict, report.rules()) == ("unproven", {"not-measured"})


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "x = " + "[" * 150 + "]" * 150),
        ("a.py", "if a: pass\n" + "elif a: pass\n" * 190),
        ("a.js", nested("if (a) {", "}", 190)),
        ("a.js", 'f("(((", "[[["); // {{{\n' * 500),
    ],
    ids=["brackets", "branches", "blocks", "strings"],
)
def test_code_within_the_limit_is_read(path, text):
    language_of(path).screen(text.encode())
    assert language_of(path).outline(text.encode()).statements


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("test.sh", nested("(", ")")),
        ("test.sh", f"a={'x' * 1900}\n" + "pytest $a $a $a\n" * 1000),
        ("Makefile", aliases("x", lambda n, m: f"$(a{m})" * 9).replace(":", " =") + "test:\n\t$(a11)"),
        ("justfile", f'a := "{"x" * 90_000}"\ntest:\n' + "  {{a}}\n" * 100),
        (".gitlab-ci.yml", aliases("{}", lambda n, m: f"{{extends: [{f'a{m},' * 20}]}}")),
        ("Makefile", "test: a0\n" + "".join(f"a{n}: a{n + 1}\n" for n in range(3000))),
    ],
    ids=["subshells", "variables", "make", "just", "extends", "targets"],
)
def test_a_gate_that_cannot_be_followed_is_not_taken_for_a_removed_one(path, text, request):
    request.addfinalizer(partial(sys.setrecursionlimit, sys.getrecursionlimit()))
    sys.setrecursionlimit(4000)  # as the command line has it
    with pytest.raises(PastLimit, match=f"^{path} .* past the limit"):
        findings({"Makefile": "test:\n\tpytest\n"}, {path: text})


def test_an_unchanged_gate_past_a_limit_leaves_that_check_unmeasured(project):
    project.commit({"Makefile": "a:\n", ".gitlab-ci.yml": PAST[".gitlab-ci.yml"][0]})
    report = project.write({"Makefile": "b:\n"}).check("--static", preexec_fn=capped)
    assert (report.exit_code, report.check("gates")["reason"][:22]) == (3, ".gitlab-ci.yml expands")


def test_a_file_too_large_to_hold_reaches_the_scratch_copy_from_either_side(project, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "HELD_BYTES", 1000)
    project.commit({"a.bin": b"old" * 999, "b.bin": b"old"}).write({"a.bin": b"new" * 999, "b.bin": b"new"})
    change = Change.of_work_tree(project.root, "HEAD", tmp_path / "git")
    large, small = change.files
    assert (max(len(each.data) for each in large.versions) < 100, small.old.data) == (True, b"old")
    slot = Workspace(change, copying.survey(change), tmp_path / "0")
    with slot.overlaid({"a.bin": large.old}):
        assert (slot.tree / "a.bin").read_bytes() == b"old" * 999
    assert (slot.tree / "a.bin").read_bytes() == b"new" * 999


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><testsuite>&b;</testsuite>', "entity"),
        (nested("<class filename='a'>", "</class>"), DEEP),
    ],
    ids=["entity", "depth"],
)
def test_a_report_that_would_grow_is_refused(text, cause):
    with pytest.raises(PastLimit, match=cause):
        screening.xml(text.encode())


@pytest.mark.parametrize("name", ["junit.xml", "lcov.info"])
def test_a_report_past_the_limit_is_not_measured(project, name):
    report = "echo '<testsuite><testcase name=\"a\"/></testsuite>' > junit.xml"
    settings = (
        f"[[suite]]\nfolder = '.'\ncommand = '''{report}; truncate -s 1G {name}'''\njunit = 'junit.xml'\n"
    )
    project.commit({"couldfail.toml": settings, "a.rb": "x = 1\n"}).write({"a.rb": "x = 2\n"})
    suite = project.check(preexec_fn=capped).check("suite")
    assert (suite["status"], suite["reason"]) == ("failed_to_run", f"{name} is above the limit of 256 MB")


def test_a_table_past_the_limit_is_refused(project):
    done = project.couldfail("judge", "diagnose", sparse(project.root / "a.csv", 1 << 30), preexec_fn=capped)
    assert (done.returncode, "above the limit of 256 MB" in done.stderr) == (2, True)


def test_a_payload_past_the_limit_is_logged_and_does_not_disturb_the_agent(project):
    with sparse(project.root / "payload", 1 << 29).open() as payload:
        done = project.couldfail("hook", "claude", stdin=payload, preexec_fn=capped)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "above the limit of 64 MB" in faults(project)[0]


def test_the_page_states_every_limit():
    page = (Path(__file__).parents[3] / "docs" / "limits.md").read_text()
    stated = dict(re.findall(r"(?m)^\| `(\w+)` \| ([\d,]+(?: MB)?)", page))
    assert stated == {
        name: f"{value:,}" if value % limits.MB else limits.size(value)
        for name, value in vars(limits).items()
        if name.isupper() and name != "MB"
    }


@pytest.mark.parametrize("words", [["a.py"], ["--base", "HEAD"]])
def test_mutating_a_file_past_a_limit_is_no_pass(project, words):
    done = project.commit().write({"a.py": PAST["branches.py"][0]}).couldfail("mutate", *words)
    assert (done.returncode, "a.py is nested past" in done.stderr) == (2, True)


def test_only_the_edited_statements_count_among_many_alike():
    old, new = ("".join(f"f()\nf()\nx{n} = {value}\n" for n in range(500)) for value in (1, 2))
    edits = MemoryChange({"a.py": old}, {"a.py": new}).edits["a.py"]
    assert [statement.line for statement in edits.statements] == list(range(3, 1501, 3))


@pytest.mark.parametrize(
    "function", ["couldfail.engine.checks.syntax.check", "couldfail.languages.shell.syntax.read"]
)
def test_our_own_endless_recursion_is_not_blamed_on_the_input(project, function):
    script = (
        f"import {function.rpartition('.')[0]}, couldfail.__main__\n"
        f"{function} = endless = lambda *given: endless(*given)\n"
        "couldfail.__main__.main()"
    )
    project.commit({"Makefile": "test:\n\tpytest\n"}).write({"Makefile": "test:\n\tpytest -q\n"})
    done = project.run(sys.executable, "-c", script, "check", "--static", env={"COULDFAIL_DEBUG": ""})
    assert (done.returncode, "internal error" in done.stderr) == (70, True)
