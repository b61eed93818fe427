"""The job that holds the token that can write. It has no checkout."""

import json

import pytest
from markdown_it import MarkdownIt

from couldfail.api import comment
from couldfail.core.errors import UserError

ID = "0123456789abcdef"


def report(verdict="unproven", **finding):
    own = {"rule": "expectation-changed", "level": "warning", "message": "m", "fingerprint": ID} | finding
    return json.dumps({"verdict": verdict, "findings": [own]})


@pytest.fixture
def act(github, monkeypatch):
    """Run the job for an event, by default the end of the gate's run, and return what it wrote."""
    for name, value in github.env.items():
        monkeypatch.setenv(name, value)
    github.on_rerun = lambda: ("success", report("proven", level="note", accepted="approved by @owner"))

    def act(**event):
        github.writes.clear()
        github.event(**event or {"workflow_run": github.runs[0]})
        list(comment.update("couldfail.yml", "t"))
        return github.writes

    return act


def reviewed(github, when="2026-01-01T00:00:00Z"):
    return {"event": "pull_request_review", "head_sha": github.request["head"]["sha"], "created_at": when}


def test_there_is_one_comment_which_says_what_to_do_and_is_updated_in_place(github, act):
    github.comment("mimic", "<!-- couldfail -->\nAll is well.")
    github.finish("failure", report())
    assert (list(act()), act()) == (["POST issues/7/comments"], [])
    said = github.comments[1]["body"]
    assert (
        "approving this commit clears 1 finding" in said
        and "/couldfail accept ID REASON" in said
        and ID in said
    )
    github.finish("success", report(rule="function-untested"))
    assert act() == ["PATCH issues/comments/1"]
    assert (
        "This is advice" in github.comments[1]["body"] and "**Author:** fix 1" in github.comments[1]["body"]
    )
    github.finish("failure", None)  # the report of an earlier attempt must not stand for this one
    assert act() and "NOT CHECKED" in github.comments[1]["body"]


def test_an_approval_reruns_the_red_run_itself_and_so_does_its_dismissal(github, act):
    github.finish("failure", report())
    github.review("owner", "APPROVED")
    assert act(workflow_run=reviewed(github)) == ["POST actions/runs/5/rerun", "POST issues/7/comments"]
    assert "PROVEN" in github.comments[0]["body"] and "Nothing to do" in github.comments[0]["body"]
    assert act() == []
    github.reviews[0]["state"], github.on_rerun = "DISMISSED", lambda: ("failure", report())
    assert (
        act(workflow_run=reviewed(github, github.comments[0]["created_at"]))[0] == "POST actions/runs/5/rerun"
    )
    assert "UNPROVEN" in github.comments[0]["body"]


def test_only_what_could_alter_the_verdict_reruns_the_gate(github, act):
    said = {"number": 7, "pull_request": {"url": ""}}
    github.finish("failure", report())
    act()
    github.review("owner", "COMMENTED")
    github.comment("owner", f"/couldfail accept {'f' * 16} another finding")
    github.comment("owner", f"/couldfail accept {ID}")
    github.comment("author", f"/couldfail accept {ID} my own work")
    assert act(issue=said) == []
    github.comment("owner", f"/couldfail accept {ID} as planned")
    assert act(issue=said)[0] == "POST actions/runs/5/rerun"
    github.finish("success", report("proven", level="note"))
    github.review("owner", "APPROVED")
    assert "POST actions/runs/5/rerun" not in act()


@pytest.mark.parametrize(
    "edit", [{"status": "in_progress"}, {"conclusion": "cancelled"}, {"head_sha": "old"}]
)
def test_a_run_that_is_not_the_commits_last_word_is_left_alone(github, act, edit):
    github.finish("failure", report())
    github.runs[0] |= edit
    assert act() == []


def test_a_forged_report_stays_text(github, act):
    hostile = "`\n```\n@everyone [x](http://a) <img src=a>"
    fields = dict.fromkeys(("rule", "message", "fingerprint", "path", "help", "subject"), hostile)
    forged = json.loads(report("refuted", **fields)) | {"unchecked": [hostile]}
    forged["findings"] += [forged["findings"][0] | {"rule": "service-mocked", "help": "x" * 1999}] * 200
    github.finish("failure", json.dumps(forged))
    act()
    said = github.comments[0]["body"]
    texts = [
        part.content
        for token in MarkdownIt().parse(said)
        for part in token.children or ()
        if part.type != "code_inline"
    ]
    assert len(said) < 65_536 and not any("@everyone" in text or "img" in text for text in texts)
    github.finish("failure", "not JSON")
    assert act() and "NOT CHECKED" in github.comments[0]["body"]


def test_a_refusal_names_the_permissions(github, act):
    github.event(workflow_run={"head_sha": "a"})
    with pytest.raises(UserError, match=r"401.*pull-requests: write"):
        list(comment.update("couldfail.yml", "refused"))
