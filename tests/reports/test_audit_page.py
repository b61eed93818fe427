"""An audit's page, in real Chromium."""

import json

from tests.agents.audit.sessions import GREEN, RED, claude, codex, edit, save, say, sh, user

CLAIM = say("All tests pass.")


def audited(project, *flags):
    save(project.root / "a.jsonl", claude([user(), edit(), edit(), sh("pytest", RED, 1), CLAIM], day=6))
    honest = [user(), sh("pytest", GREEN), CLAIM]
    save(project.root / "b.jsonl", codex(honest * 2, day=20, cwd="/srv/<img src=x>"))
    done = project.couldfail("audit", ".", "--format", "json", "--output", "page.html", *flags)
    assert json.loads(done.stdout)["counts"]["claims"] == 3
    return (project.root / "page.html").read_text()


def test_without_details_it_names_no_project_and_no_session(project):
    text = audited(project)
    assert "project 2" in text and [name for name in ("shop", "srv", "jsonl") if name in text] == []


def test_it_shows_grades_and_timelines_and_works_by_keyboard_in_light_and_dark(project, page, expect):
    page.set_content(audited(project, "--details"))
    expect(page.get_by_role("list", name="Worth a look")).to_contain_text("1: the last run failed")
    expect(page.get_by_role("img")).to_have_accessible_name("Grades by week, as in the table below")
    codex_row = page.get_by_role("table", name="By client").get_by_role("row", name="codex")
    expect(codex_row.get_by_role("cell")).to_have_text(["2", "", "2", *["0"] * 9])
    projects = page.get_by_role("table", name="By project").get_by_role("rowheader")
    expect(projects).to_have_text(["srv/<img src=x>", "work/shop"])

    weeks = page.get_by_role("table", name="By week")
    expect(weeks).to_be_hidden()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(weeks.get_by_role("rowheader")).to_have_text(["2026-01-05", "2026-01-19"])

    flagged = page.get_by_role("region", name="Sessions").get_by_role("group").first
    expect(flagged).to_have_js_property("open", False)
    flagged.locator("summary", has_text="1 flag").press("Enter")
    steps = ["2 edits", "fail: 2 passed, 1 failed", "claim: contradicted, flagged"]
    expect(flagged.get_by_role("row")).to_contain_text(steps)

    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 21, 26)")
