import tomllib

import pytest

from couldfail.core.errors import UserError
from couldfail.core.options import PullRequest
from couldfail.engine.done import checklist, tickets

FILES = [
    f".couldfail/done/{name}"
    for name in ("SHOP-1.toml", "SHOP-12.md", "42.toml", "search.toml", "search-all.toml")
]


def named(*given, **request):
    return " ".join(tickets.of(path) for path in tickets.named(FILES, given, PullRequest(**request)))


@pytest.mark.parametrize(
    ("branch", "ids"),
    [
        *[(name, "SHOP-1") for name in ("SHOP-1", "feature/shop-1-slugs", "dev_SHOP-1_slugs")],
        ("shop-12", "SHOP-12"),
        *[(name, "42") for name in ("42-slugs", "fix/42", "issue-42-slugs", "copilot/fix-42")],
        ("dev/search", "search"),
        ("search-all-orders", "search-all"),
        *[
            (name, "")
            for name in ("shop-123", "workshop-1", "bump-a-1.42.0", "width-42", "tidy-search", "research")
        ],
    ],
)
def test_a_branch_names_a_ticket_by_its_whole_id(branch, ids):
    assert named(branch=branch) == ids


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ({"title": "SHOP-1: keep digits"}, "SHOP-1"),
        ({"title": "Keep digits (#42)"}, "42"),
        ({"title": "[search] rank by date"}, "search"),
        ({"body": "Keeps digits.\r\n\r\nCloses SHOP-1, SHOP-12 and #42."}, "42 SHOP-1 SHOP-12"),
        ({"body": "https://example.com/browse/SHOP-12"}, "SHOP-12"),
        ({"body": "Fixes https://example.com/a/b/issues/42"}, "42"),
        ({"body": "**Ticket:** search"}, "search"),
        ({"body": "Follows SHOP-12, and closes SHOP-1."}, "SHOP-1"),
        ({"body": "Related issue: SHOP-1\nDoes not close SHOP-12. See #42."}, ""),
        ({"body": "Blocked by:\n- SHOP-1\n- SHOP-12"}, ""),
        ({"body": "<!-- Closes SHOP-1 -->\n> Fixes #42\n```\nSHOP-12\n```"}, ""),
        ({"title": "Fix search results", "body": "Fixes 42 typos; 42 tests pass."}, ""),
    ],
)
def test_a_pull_requests_text_names_what_it_does_and_not_what_it_refers_to(text, ids):
    assert named(**text) == ids


def test_a_ticket_that_is_given_must_exist():
    assert named("shop-1", "#42") == "42 SHOP-1"
    with pytest.raises(UserError, match=r"no file for the ticket 'SHOP-2' \(there are 42, SHOP-1"):
        named("SHOP-2")


TICKET = """\
# Slugs

<!--
- [ ] from the template
-->
- background

## Done when
- [ ] A slug keeps "digits" \\ and
  long lines
  * [x] `Top 10` works
1. [ ] A slug keeps "digits" \\ and long lines, twice

```
- [ ] a sample
```
"""
CLAIMS = [
    'A slug keeps "digits" \\ and long lines',
    "`Top 10` works",
    'A slug keeps "digits" \\ and long lines, twice',
]


def test_without_boxes_the_list_under_a_fitting_heading_is_the_checklist():
    text = "## Why\n- slow\n\n**Acceptance criteria**\n\n- It is fast\n- It is right\n\n## Notes\n- none\n"
    assert checklist.items(text) == ["It is fast", "It is right"]


@pytest.mark.parametrize("saved", [TICKET.encode(), TICKET.replace("\n", "\r\n").encode("utf-16")])
def test_a_checklist_becomes_drafts_that_lint_refuses_until_they_are_filled_in(project, saved):
    project.commit({"ticket.md": saved, "CODEOWNERS": "* @lead\n"})
    assert "3 drafts" in project.couldfail("done", "init", "--ticket", "SHOP-1", "ticket.md").stdout
    drafts = tomllib.loads((project.root / ".couldfail/done/SHOP-1.toml").read_text())["criterion"]
    assert [draft["claim"] for draft in drafts] == CLAIMS and len({draft["id"] for draft in drafts}) == 3
    linted = project.couldfail("done", "lint")
    assert (linted.returncode, linted.stdout.count("placeholder"), "owner" in linted.stdout) == (1, 6, False)
    again = project.couldfail("done", "init", "--ticket", "shop-1", "-", input=TICKET)
    assert "[exists]" in again.stderr and (project.root / "ticket.md").read_bytes() == saved


def test_a_markdown_ticket_gains_its_drafts_and_bad_input_writes_nothing(project):
    project.commit({"ticket.md": TICKET})
    assert "[bad-ticket]" in project.couldfail("done", "init", "--ticket", "../a").stderr
    assert (
        "[no-checklist]" in project.couldfail("done", "init", "--ticket", "A-1", "-", input="Words.").stderr
    )
    assert project.git("status", "--porcelain") == ""
    project.couldfail("done", "init", "ticket.md")
    assert project.couldfail("done", "lint", "ticket.md").stdout.count("`check` is still a placeholder") == 3
