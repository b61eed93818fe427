"""A second author's tests. The author here is a script."""

import json
import shlex
from pathlib import Path

import pytest

from couldfail.languages import signatures
from tests.agents.hooks.agents import Agent, install
from tests.support import Report

TASK = "Add `fee(cents)`. Orders of 100 cents or more ship free.\nAny other order costs 5."
OLD = "from shop import tax\n\n\ndef test_tax():\n    assert tax(10) == 1\n"
TAX = "def tax(cents):\n    return cents // 10\n"
FEE = 'def fee(cents: int) -> int:\n    """Free above 100."""\n    return 0 if cents {} 100 else 5\n'.format
SOUND = """from shop import fee

def test_at_the_limit():
    # Task: Orders of 100 cents or more ship free.
    assert fee(100) == 0

def test_below():
    assert fee(99) == 5
"""
UNSOUND = """import shop

def test_hollow():
    shop.fee(1)

def test_of_nothing():
    assert len("ab") + 1 == len("abc")

def test_slip():
    assert fe(1) == 5

def test_flaky():
    # Only the first run traces, so this is flaky in the same way on every machine.
    assert shop.fee(1) == 5 and "__couldfail_hit__" not in shop.fee.__code__.co_names
"""


@pytest.fixture
def shop(project):
    project.commit({"shop.py": TAX, "tests/test_tax.py": OLD, "pytest.ini": "[pytest]\npythonpath = .\n"})
    new_test = "from shop import fee\ndef test_fee():\n    assert fee(101) == 0 != fee(50)\n"
    (project.root.parent / "task.md").write_bytes(TASK.replace("\n", "\r\n").encode("utf-16"))
    return project.write({"shop.py": TAX + FEE(">"), "tests/test_fee.py": new_test})


def writing(files):
    return "; ".join(f"printf %s {shlex.quote(text)} > {name}" for name, text in files.items())


def challenge(project, *flags):
    done = project.couldfail("challenge", "--task", "../task.md", "--format", "json", *flags)
    report = Report(json.loads(done.stdout))
    report.exit_code = done.returncode
    return report


def test_the_brief_holds_no_body_and_no_new_test(shop):
    brief = shop.couldfail("challenge", "--task", "../task.md", "--brief").stdout
    assert TASK in brief and "def fee(cents: int) -> int:" in brief and "assert tax(10) == 1" in brief
    assert [text for text in ("return 0", "above 100", "fee(101)", "// 10") if text in brief] == []


def test_a_disagreement_is_a_warning_and_the_kept_tests_judge_the_fix(shop, tmp_path):
    author = f'test -z "$(ls -A)" && cat > {tmp_path}/sent && {writing({"test_mine.py": SOUND, "shop.py": FEE(">=")})}'
    before = shop.git("status", "--porcelain")
    report = challenge(shop, "--author", author)
    (finding,) = report["findings"]
    assert (report.exit_code, finding["rule"], finding["path"]) == (3, "second-author-disagrees", "shop.py")
    assert "Orders of 100 cents or more ship free." in finding["message"]
    assert "fee(100) == 0" in finding["witness"] and "5 == 0" in finding["witness"]
    assert TASK in (tmp_path / "sent").read_text() and shop.git("status", "--porcelain") == before

    fixed = challenge(shop.write({"shop.py": TAX + FEE(">=")}))
    assert (fixed.exit_code, fixed.check("challenge")["counts"]["passed"]) == (0, 2)


def test_an_agent_can_neither_read_the_tests_nor_run_them(shop):
    challenge(shop, "--author", writing({"test_mine.py": SOUND}))
    (kept,) = Path(shop.env["HOME"]).rglob("test_mine.py")
    install(shop, "claude")
    assert "held out" in Agent(shop).asks("Bash", command=f"cat {kept}")
    assert "in-agent" in shop.couldfail("challenge", "--task", "../task.md", env={"CLAUDECODE": "1"}).stderr


def test_unsound_tests_are_dropped_and_prove_nothing(shop):
    files = {"test_a.py": UNSOUND, "test_b.py": "import absent\ndef test_b():\n    assert absent.f()\n"}
    report = challenge(shop, "--author", writing(files))
    assert (report.exit_code, report.rules()) == (3, {"not-measured"})
    reason = report.check("challenge")["reason"]
    assert all(part in reason for part in ("2 that cannot fail", "2 that do not load", "1 that are flaky"))


def test_the_authors_tests_are_confined(shop, tmp_path):
    (precious := tmp_path / "precious").write_text("kept")
    harmful = (
        f"import os, shop\ndef test_it():\n    os.remove({str(precious)!r})\n    assert shop.fee(1) == 5\n"
    )
    report = challenge(shop, "--author", writing({"test_harm.py": harmful, "test_mine.py": SOUND}))
    assert (precious.read_text(), report.rules()) == ("kept", {"second-author-disagrees"})
    assert len(report["findings"]) == 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "--author"),
        (("--author", "echo no key >&2; exit 4"), "exited 4: no key"),
        (("--author", "true"), "no test file"),
    ],
)
def test_an_absent_or_failing_author_is_named(shop, flags, cause):
    done = shop.couldfail("challenge", "--task", "../task.md", *flags)
    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.parametrize(
    ("path", "source", "shown"),
    [
        (
            "a.py",
            "RATE = 7\n_hidden = 7\nclass A:\n    n: int = 7\n    def f(self, x):\n        return 7\n",
            "def f(self, x):",
        ),
        (
            "a.ts",
            "export interface A { n: number /* 7 */ }\nexport const f = (x: A) => 7;\nfunction hidden() { return 7 }",
            "f: (x: A) =>",
        ),
        ("a.js", "export class A { f(x) { return 7 } _hidden() { return 7 } }", "A.f: f(x)"),
        (
            "a.go",
            "package a\nfunc F(x int) int { return 7 }\nfunc hidden() int { return 7 }\n",
            "func F(x int) int",
        ),
        ("a.rs", "pub fn f(x: u8) -> u8 { 7 }\nfn hidden() -> u8 { 7 }\n", "pub fn f(x: u8) -> u8"),
    ],
)
def test_signatures_show_what_is_public_and_no_value(path, source, shown):
    text = signatures.of(path, source.encode())
    assert shown in text and "7" not in text and "hidden" not in text
