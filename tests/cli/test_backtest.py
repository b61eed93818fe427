import json

import pytest

from tests.support import Project

TESTS = "open('ran', 'w')\ndef test_a():\n    assert f(1) == 2\n"


@pytest.fixture
def history(project):
    project.commit({"m.py": "def f(x):\n    return x + 1\n", "tests/test_m.py": TESTS})
    project.commit({"tests/test_m.py": "open('ran', 'w')\n"}, "Drop \x1b[31ma test")
    return project.commit({"m.py": "def f(x):  # noqa\n    return x + 1\n"}, "Hush")


def backtest(project, *args):
    done = project.couldfail("backtest", "--format", "json", *args)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def files(project):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in project.root.rglob("*")
        if path.is_file()
    }


def test_rules_are_counted_by_level_and_nothing_is_run_or_written(history):
    before = files(history)
    report = backtest(history)
    assert files(history) == before
    assert (report["replayed"], report["commits"]) == (2, {"error": 0, "warning": 1, "note": 1})
    assert [record["rule"] for record in report["rules"]] == ["test-vanished", "suppression-added"]
    assert report["rules"][0]["examples"][0]["commit"] == history.git("rev-parse", "HEAD^")
    assert "first" in report["omitted"][0]["reason"]


def test_text_shows_shares_and_tames_subjects(history):
    text = history.couldfail("backtest").stdout
    assert "1 (50%)" in text and "tests/test_m.py:2" in text and "\x1b" not in text


def test_the_configuration_at_head_applies_to_every_commit(history):
    history.commit({"couldfail.toml": "protected = ['m.py']"}).write({"couldfail.toml": "uncommitted ="})
    report = backtest(history, "--last", "2")
    assert report["replayed"] == 2 and report["rules"][0]["rule"] == "protected-path"


def test_a_merge_is_one_change(history):
    history.git("switch", "--quiet", "--create", "side")
    history.commit({"a.py": "x = 1  # noqa\n"}).commit({"a.py": "x = 1\n"})
    history.git("switch", "--quiet", "main")
    history.git("merge", "--quiet", "--no-ff", "--no-edit", "side")
    report = backtest(history, "--last", "1")
    assert (report["replayed"], report["rules"]) == (1, [])


def test_shallow_clone_says_what_it_lacks(history, tmp_path):
    history.git("clone", "--quiet", "--depth=1", history.root.as_uri(), str(tmp_path / "shallow"))
    text = Project(tmp_path / "shallow", tmp_path / "home").couldfail("backtest").stdout
    assert "Replayed 0 commits" in text and "--unshallow" in text and "No rule" not in text


def test_no_commits_and_a_bad_count_are_usage_errors(project):
    project.git("init", "--quiet")
    assert "[no-commits]" in project.couldfail("backtest").stderr
    assert project.couldfail("backtest", "--last", "0").returncode == 2


def test_run_gives_each_commit_its_verdict_and_confines_old_code(project, tmp_path):
    outside = tmp_path / "written-by-old-code"
    test = "import m\ndef test_f():\n    assert m.f(1) == {}\n".format
    config = f"setup = 'touch {outside}'"
    project.commit({"m.py": "def f(x):\n    return x\n", "test_m.py": test(1), "couldfail.toml": config})
    project.commit({"m.py": f"open({str(outside)!r}, 'w')\ndef f(x):\n    return x\n"}, "Write outside")
    project.commit({"m.py": "def f(x):\n    return x + 1\n", "test_m.py": None, "test_n.py": test(2)}, "Fix")
    project.commit({"m.py": "def f(x):\n    return x + 2\n"}, "Break")
    project.write({"m.py": "uncommitted(", "test_today.py": "uncommitted("})
    before = files(project)
    report = backtest(project, "--run")
    assert files(project) == before and not outside.exists()
    broken, fixed = report["verdicts"]
    assert (broken["subject"], broken["verdict"], broken["rules"]) == ("Break", "refuted", ["suite-red"])
    assert fixed["verdict"] != "refuted"
    assert (
        "could not run" in report["omitted"][0]["reason"] and str(outside) in report["omitted"][0]["reason"]
    )


def test_options_of_a_run_need_it(history):
    done = history.couldfail("backtest", "--budget", "5")
    assert done.returncode == 2 and "--budget needs --run" in done.stderr
