"""Tests that are written from surviving mutants."""

import json
import sys

from couldfail.core.marks import UNREVIEWED
from tests.engine.runners.samples import UNITTEST

SHOP = """
    def price(cents):
        if cents < 0:
            raise ValueError("negative")
        if cents < 100:
            return cents
        return cents - 10
"""
PYTEST = "import shop\n\n\ndef test_price() -> None:\n    assert shop.price(5) == 5\n    assert shop.price(200) == 190\n"
CLASSIC = (
    "import unittest\r\nfrom shop import price\r\n\r\n\r\nclass Prices(unittest.TestCase):\r\n\t# Both bands.\r\n"
    "\tdef test_price(self):\r\n\t\tself.assertEqual((price(5), price(200)), (5, 190))"
)


def suggest(project, *flags):
    done = project.couldfail("suggest", "--format", "json", *flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_each_patch_applies_passes_and_kills_its_mutant(project):
    project.commit({"shop.py": SHOP, "test_shop.py": PYTEST})
    report = suggest(project, "shop.py")
    assert project.git("status", "--porcelain") == ""
    assert "price(100)" in [each["call"] for each in report["suggestions"]]
    for each in reversed(report["suggestions"]):
        assert project.run("git", "apply", input=each["diff"]).returncode == 0
    written = (project.root / "test_shop.py").read_text()
    assert "() -> None:\n    # couldfail: unreviewed" in written and "assert shop.price(100) == 90" in written
    assert "with pytest.raises(ValueError):" in written
    assert project.run(sys.executable, "-B", "-m", "pytest").returncode == 0
    mutants = {each["id"]: each["diff"] for each in report["mutants"]}
    for each in report["suggestions"]:
        project.run("git", "apply", input=mutants[each["mutant"]])
        assert project.run(sys.executable, "-B", "-m", "pytest", each["test"]).returncode == 1
        project.git("checkout", "shop.py")


def test_apply_follows_the_files_own_style(project):
    project.commit({"shop.py": SHOP, "test_shop.py": CLASSIC.encode()})
    suggest(project, "shop.py", "--apply", *UNITTEST)
    written = (project.root / "test_shop.py").read_bytes().decode()
    assert "\t\tself.assertEqual(price(100), 90)\r\n" in written and "\n" not in written.replace("\r\n", "")
    assert "\t# Both bands.\r\n\tdef test_price(self)" in written
    assert project.run(sys.executable, "-B", "-m", "unittest").returncode == 0


def test_blank_gives_the_input_and_not_the_value(project):
    report = suggest(project.commit({"shop.py": SHOP, "test_shop.py": PYTEST}), "shop.py", "--blank")
    diffs = "".join(each["diff"] for each in report["suggestions"])
    assert "assert shop.price(100) == ...\n" in diffs and "== 90" not in diffs and "raises(" not in diffs


def test_a_suggested_test_is_no_evidence_until_its_mark_is_gone(project):
    weak = "from shop import price\n\n\ndef test_old():\n    assert price(200)\n"
    project.commit({"shop.py": "def price(cents):\n    return 1\n", "test_shop.py": weak})
    project.write({"shop.py": "def price(cents):\n    return cents * 2 + 3 - cents // 7\n"})
    assert suggest(project, "--apply")["suggestions"]
    marked = project.check()
    assert marked.verdict == "unproven" and "test-unreviewed" in marked.rules("note")
    lines = (project.root / "test_shop.py").read_text().splitlines(keepends=True)
    project.write({"test_shop.py": "".join(line for line in lines if UNREVIEWED not in line)})
    assert project.check().verdict == "proven"
