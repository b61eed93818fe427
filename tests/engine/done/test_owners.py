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
