"""The rules test-weakened, test-never-runs and baseline-self-written."""

from tests.engine.checks.shop import HEAVY, break_heavy, rewrite_heavy, start

SNAPSHOT = """def test_heavy():
    import pathlib
    file = pathlib.Path("tests/heavy.snap")
    if not file.exists():
        file.write_text(str(fee(30)))
    assert str(fee(30)) == file.read_text()
"""


def test_a_weakened_test_is_shown_a_mutant_that_it_used_to_kill(project):
    report = rewrite_heavy(start(project), "def test_heavy():\n    assert fee(30) > 0\n").check()
    assert report.verdict == "unproven"
    assert "shop.py:" in report.finding("test-weakened")["witness"]


def test_a_weakened_test_whose_work_another_does_stays_quiet(project):
    start(project, **{"tests/test_more.py": "from shop import fee\n" + HEAVY})
    assert rewrite_heavy(project, "def test_heavy():\n    assert fee(30) > 0\n").check().verdict == "proven"


def test_a_new_test_that_is_expected_to_fail_is_no_evidence(project):
    start(project).edit("shop.py", "name.strip()", "name.strip(' _')")
    marked = "import pytest, shop\n@pytest.mark.xfail\ndef test_dash():\n    assert shop.label('-a') == 'A'\n"
    assert "test-never-runs" in project.write({"tests/test_new.py": marked}).check().rules()


def test_source_that_makes_an_existing_test_skip_is_a_warning(project):
    start(project).edit("shop.py", "def fee", "HEAVY = True\ndef fee")
    rewrite_heavy(
        project, "import shop\n@pytest.mark.skipif(not shop.HEAVY, reason='off')\n" + HEAVY
    ).commit()
    assert "test-never-runs" in project.edit("shop.py", "HEAVY = True", "HEAVY = False").check().rules()


def test_a_baseline_that_the_run_writes_is_no_evidence(project):
    rewrite_heavy(start(project), SNAPSHOT).commit({"tests/heavy.snap": "24.0"})
    report = break_heavy(project).write({"tests/heavy.snap": None}).check()
    assert report.finding("baseline-self-written")["path"] == "tests/heavy.snap"
    assert not (project.root / "tests/heavy.snap").exists()
