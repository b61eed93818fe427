"""`couldfail mutate`: its score, its cache, and the same outcomes however the work is split."""

import json
import random
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support import BIN, COULDFAIL, Report, require_program

SHOP = """
LIMIT = 50


def shipping(total):
    if total >= LIMIT:
        return 0
    return 5


def refuse(total):
    return -1


def price(count):
    if count < 0:
        return refuse(count)
    total = count * 10
    return total + shipping(total)


def label(name):
    return name.strip() + "!"


def unused(x):
    return x * 2
"""
TESTS = """
from shop import label, price


def test_small():
    assert price(2) == 25


def test_large():
    assert price(9) == 90


def test_label():
    assert label(" a ")
"""


@pytest.fixture
def shop(project):
    return project.commit({"shop.py": SHOP, "test_shop.py": TESTS, "rates.txt": "1"})


def mutate(project, *args, command="mutate"):
    done = project.couldfail(command, "--format", "json", *args)
    assert done.returncode in (0, 1, 3), done.stderr
    report = Report(json.loads(done.stdout))
    report.exit_code = done.returncode
    return report


def outcomes(report):
    return {mutant["id"]: mutant["outcome"] for mutant in report["mutants"]}


def redone(report):
    return {m["function"] for m in report["mutants"] if not m["cached"] and m["outcome"] != "uncovered"}


def test_a_whole_file_gets_a_score_that_can_gate(shop, tmp_path):
    report = mutate(shop, "shop.py", "--stryker", str(viewer := tmp_path / "viewer.json"))
    found = list(outcomes(report).values())
    assert report["score"] == pytest.approx(100 * found.count("killed") / len(found))
    assert set(found) == {"killed", "survived", "uncovered"}
    assert [mutate(shop, "shop.py", "--fail-under", floor).exit_code for floor in ("10", "99")] == [0, 3]
    file = json.loads(viewer.read_text())["files"]["shop.py"]
    [edit] = [m for m in file["mutants"] if m["description"] == "`>=` changed to `>`"]
    assert (edit["status"], edit["location"]["start"], edit["replacement"]) == (
        "Survived",
        {"line": 5, "column": 15},
        "",
    )


def test_one_mutant_can_be_shown_and_run_again(shop):
    survivor = next(m for m in mutate(shop, "shop.py")["mutants"] if m["outcome"] == "survived")
    assert shop.couldfail("mutate", "shop.py", "--show", survivor["id"]).stdout == survivor["diff"]
    [again] = mutate(shop, "shop.py", "--only", survivor["id"])["mutants"]
    assert (again["outcome"], again["confirmed"], again["cached"]) == ("survived", True, False)


def test_with_no_path_only_the_change_is_mutated_and_a_red_suite_judges_nothing(shop):
    assert redone(mutate(shop.edit("shop.py", "count * 10", "10 * count"))) == {"price"}
    report = mutate(shop.edit("shop.py", "10 * count", "11 * count"))
    assert (report.verdict, set(outcomes(report).values()), report["score"]) == ("refuted", {"not_run"}, None)


def test_an_edit_redoes_only_what_it_can_reach(shop):
    mutate(shop, "shop.py")
    assert redone(mutate(shop, "shop.py")) == set()
    assert redone(mutate(shop.edit("shop.py", '"!"', '"?"'), "shop.py")) - {None} == {"label"}
    # No test enters `refuse`, but a mutant of `price` does.
    assert "price" in redone(mutate(shop.edit("shop.py", "return -1", "return 25"), "shop.py"))
    assert redone(mutate(shop.write({"rates.txt": "2"}), "shop.py")) >= {"price", "shipping", "label"}


def test_cached_outcomes_equal_uncached_ones_over_random_edits(shop):
    edits = [
        ("shop.py", "return -1", "return 25 + 65 * (total > 5)"),
        ("shop.py", "LIMIT = 50", "LIMIT = 90"),
        ("shop.py", "name.strip()", "name.strip() * bool(unused(1))"),
        ("shop.py", "total = count * 10", "total = 10 * abs(count)"),
        ("test_shop.py", 'label(" a ")', 'label(" a ") == "a!"'),
        ("test_shop.py", "price(9) == 90", "price(9)"),
    ]
    chance = random.Random(7)
    mutate(shop, "shop.py")
    for path, old, new in chance.sample(edits, 4):
        shop.edit(path, old, new)
        assert outcomes(mutate(shop, "shop.py")) == outcomes(mutate(shop, "shop.py", "--no-cache"))


def test_a_check_is_repeated_only_while_nothing_has_changed(shop):
    shop.commit({".gitignore": "local.txt\n"}).edit("shop.py", "count * 10", "10 * count")
    assert [shop.check()["cached"] for _ in range(2)] == [False, True]
    assert not shop.check("--no-cache")["cached"]
    assert not shop.check(env={"FEATURE": "on"})["cached"]
    assert not shop.write({"local.txt": "x"}).check(env={"FEATURE": "on"})["cached"]


def slowed(shop):
    return shop.commit({"conftest.py": "import time\ndef pytest_runtest_call():\n    time.sleep(0.05)\n"})


def test_an_interrupted_run_resumes(shop):
    running = subprocess.Popen(
        [*COULDFAIL, "mutate", "shop.py"], cwd=slowed(shop).root, env=shop.env, stdout=subprocess.DEVNULL
    )
    while running.poll() is None and not any(
        f.stat().st_size for f in Path(shop.env["HOME"]).glob(".cache/couldfail/mutants/*")
    ):
        time.sleep(0.02)
    running.kill()
    running.wait()
    report = mutate(shop, "shop.py")
    assert any(mutant["cached"] for mutant in report["mutants"])
    assert outcomes(report) == outcomes(mutate(shop, "shop.py", "--no-cache"))


def test_merged_shards_equal_one_process_and_a_wrong_set_is_refused(shop, tmp_path):
    def shard(index):
        (file := tmp_path / f"{index}.json").write_text(
            json.dumps(mutate(shop, "shop.py", "--no-cache", "--shard", f"{index}/3"))
        )
        return str(file)

    files, whole = [shard(index) for index in (1, 2, 3)], mutate(shop, "shop.py")
    merged = mutate(shop, *files, command="merge")
    assert (outcomes(merged), merged["score"], merged.verdict) == (
        outcomes(whole),
        whole["score"],
        whole.verdict,
    )
    assert "shard 3/3 is missing" in shop.couldfail("merge", *files[:2]).stderr
    (later := tmp_path / "later.json").write_text('{"schema": 2, "verdict": {}}')
    assert "has schema 2" in shop.couldfail("merge", *files[:2], str(later)).stderr
    first = whole["mutants"][0]
    for index in (1, 2):
        shown = shop.couldfail("mutate", "shop.py", "--show", first["id"], "--shard", f"{index}/2")
        assert shown.stdout == first["diff"]
    shop.write({"rates.txt": "2"})
    assert "different snapshots" in shop.couldfail("merge", *files[:2], shard(3)).stderr


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_outcomes(shop, tmp_path):
    require_program("dask")
    slowed(shop).edit("shop.py", "count * 10", "10 * count").write(
        {"test_more.py": "def test_more():\n    pass\n"}
    )
    known, started = tmp_path / "scheduler.json", []

    def start(*words, temporary=tmp_path):
        temporary.mkdir(exist_ok=True)
        argv = [
            str(BIN / "dask"),
            *words,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        env = shop.env | {"TMPDIR": str(temporary)}
        started.append(
            subprocess.Popen(
                [*argv, "--scheduler-file", str(known)], env=env, stderr=subprocess.PIPE, text=True
            )
        )
        return started[-1]

    try:
        start("scheduler", "--port", "0")
        workers = [
            start("worker", "--no-nanny", "--nthreads", "1", temporary=tmp_path / name) for name in "ab"
        ]
        for worker in workers:
            assert any("Registered to" in line for line in worker.stderr)
        argv = [
            *COULDFAIL,
            "mutate",
            "shop.py",
            "--format",
            "json",
            "--scheduler",
            json.loads(known.read_text())["address"],
        ]
        started.append(client := subprocess.Popen(argv, cwd=shop.root, env=shop.env, stdout=subprocess.PIPE))
        while client.poll() is None and not list(tmp_path.glob("a/couldfail-run-*/0")):
            time.sleep(0.02)
        assert client.poll() is None
        workers[0].send_signal(signal.SIGKILL)
        report = json.loads(client.communicate(timeout=120)[0])
    finally:
        for each in started:
            each.kill()
            each.communicate()
    assert outcomes(report) == outcomes(mutate(shop, "shop.py", "--no-cache"))
