"""With real Chromium."""

import importlib.util
from pathlib import Path

import pytest

from tests.engine.done.support import criterion, processes_left, statuses, verify
from tests.support import require, require_program

START = 'start = "python -m http.server {port} --bind 127.0.0.1"'
STEPS = """[
  { do = "fill", role = "textbox", name = "Note", value = "Milk" },
  { do = "click", role = "button", name = "Save" },
  { expect = "text", role = "status", value = "Saved Milk" },
]"""
BEHAVES = criterion(f"{{ {START}, browser = {STEPS} }}", "saves")
LOOKS = criterion(f"{{ {START}, pixels = true }}", "looks")
DEAD = '<!doctype html><label>Note <input></label><button>Save</button><p role="status"></p>'
ALIVE = (
    DEAD
    + """<script>
const $ = (name) => document.querySelector(name)
$("button").onclick = () => setTimeout(() => ($("p").textContent = "Saved " + $("input").value), 200)
</script>"""
)


@pytest.fixture(autouse=True)
def chromium():
    require(importlib.util.find_spec("playwright"), "the browser extra")
    require_program("chromium")


def test_a_button_that_works_is_proven(project):
    report = verify(
        project.commit({"done.toml": BEHAVES + LOOKS, "index.html": DEAD}).write({"index.html": ALIVE})
    )
    assert (report.verdict, statuses(report)) == ("proven", ["holds", "deferred"])
    assert not processes_left(project)


def test_a_dead_button_with_a_perfect_screenshot_is_refuted(project):
    project.commit({"done.toml": BEHAVES + LOOKS, "index.html": ""}).write({"index.html": ALIVE})
    assert project.couldfail("done", "approve", "looks").returncode == 0
    report = verify(project.write({"index.html": DEAD}), "--stage", "merge")
    assert (report.verdict, statuses(report)) == ("refuted", ["fails", "holds"])
    assert 'after `click button "Save"`' in report["criteria"][0]["detail"]


def test_an_expectation_that_held_before_the_click_shows_nothing(project):
    project.commit({"done.toml": BEHAVES, "index.html": ""}).write(
        {"index.html": DEAD.replace("</p>", "Saved Milk</p>")}
    )
    assert statuses(verify(project)) == ["vacuous"]


def test_a_missing_baseline_is_never_green_and_a_difference_leaves_a_picture(project):
    text = LOOKS.replace("pixels = true", 'pixels = true, baseline = "shots/home.png"')
    project.commit({"done.toml": text, "index.html": ""}).write({"index.html": DEAD})
    assert [verify(project, "--stage", "merge").verdict for _ in range(2)] == ["unproven"] * 2
    assert not (project.root / "shots").exists()
    project.couldfail("done", "approve")
    report = verify(project.commit().write({"index.html": DEAD.replace("Save", "Send")}), "--stage", "merge")
    assert report.verdict == "refuted"
    assert Path(report["criteria"][0]["evidence"], "diff.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("app", "words"),
    [("sleep 99 & sleep 98", "did not answer within 2 s"), ("echo no database; exit 4", "exited 4")],
)
def test_an_app_that_never_starts_ends_in_a_result_and_leaves_no_process(project, app, words):
    text = criterion(f'{{ start = "sh app.sh", browser = {STEPS} }}', more="timeout = 2")
    report = verify(project.commit({"done.toml": text, "app.sh": app}).write({"index.html": ALIVE}))
    assert (report.verdict, words in report["criteria"][0]["detail"]) == ("unproven", True)
    assert not processes_left(project)
