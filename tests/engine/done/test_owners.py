import pytest

from couldfail.engine.done import owners

READ = {"CODEOWNERS": b"* @Shop/QA @lead\t# was @shop/old\r\n# /a @shop/gone\n/b @shop/qa @shop/..\n/c\n"}.get


def test_a_name_in_a_comment_owns_nothing_and_a_bare_pattern_has_no_owner():
    assert (owners.of("a", READ), owners.of("c", READ), owners.of("a", {}.get)) == (
        ["@Shop/QA", "@lead"],
        [],
        [],
    )


def test_each_team_is_listed_once():
    assert owners.teams(READ) == ["@shop/qa"]


GITLAB = {
    ".gitlab/CODEOWNERS": b"""
* @all
[Tests][2] @qa @lead @dev
tests/
unit/*.py @unit
!tests/generated/
^[Style] @design
*.css
[tests]
/e2e/ @qa
"""
}.get


@pytest.mark.parametrize(
    ("path", "approvers", "is_enough"),
    [
        ("tests/a.py", "all qa lead", True),
        ("tests/a.py", "all qa", False),
        ("tests/a.py", "qa lead", False),
        ("api/unit/a.py", "all unit", True),
        ("api/unit/deep/a.py", "all", True),
        ("tests/generated/a.py", "all", True),
        ("e2e/a.py", "all", False),
        ("a.css", "all", True),
        ("a.css", "design", False),
    ],
)
def test_on_gitlab_each_section_that_is_not_optional_must_approve(path, approvers, is_enough):
    assert bool(owners.agreeing([path], GITLAB, approvers.split())) is is_enough


def test_a_sections_heading_gives_its_default_owners():
    assert owners.of("tests/a.css", GITLAB) == ["@all", "@qa", "@lead", "@dev", "@design"]
