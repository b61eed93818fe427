"""Which criteria a change answers to, on a team's history."""

import pytest

from tests.engine.done.support import criterion, statuses, verify

SHOP = {
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "CODEOWNERS": "/.couldfail/ @lead\n",
    **{f"{name}.py": f"def {name}():\n    return 1\n" for name in ("fee", "tax", "tip", "rate")},
    "tests/test_shop.py": "import fee\n\ndef test_loads():\n    assert fee.fee() > 0\n",
}


def returns(name, value, /, **more):
    return criterion(f"\"grep -q 'return {value}$' {name}.py\"", **more)


def file(ticket):
    return f".couldfail/done/{ticket}.toml"


def work(name, value):
    test = f"from {name} import {name}\n\ndef test_{name}():\n    assert {name}() == {value}\n"
    return {f"{name}.py": f"def {name}():\n    return {value}\n", f"tests/test_{name}.py": test}


def branch(project, name, *commits):
    project.git("switch", "-qC", name, "main")
    for files in commits:
        project.commit(files)
    return project


def merge(project, name):
    project.git("switch", "-q", "main")
    project.git("merge", "-q", "--squash", name)
    project.commit()


def seen(report):
    return report.verdict, [(each["ticket"], each["status"], each["origin"]) for each in report["criteria"]]


@pytest.fixture
def shop(project):
    return project.commit(SHOP)


def test_a_teams_week(shop):
    # Monday: the lead files two tickets. That asks for no work yet, though the branch names one.
    filed = {file("SHOP-1"): returns("fee", 2), file("SHOP-2"): returns("tax", 2)}
    assert seen(branch(shop, "criteria-for-SHOP-1", filed).check()) == ("proven", [])
    merge(shop, "criteria-for-SHOP-1")

    # Tuesday: a third ticket is written on its own branch, and an unrelated fix passes all three by.
    branch(shop, "SHOP-3-tips", {file("SHOP-3"): returns("tip", 2)})
    assert seen(branch(shop, "fix-rate", work("rate", 5)).check()) == ("proven", [])
    merge(shop, "fix-rate")

    # Wednesday: the first ticket is met, at the second try.
    assert seen(branch(shop, "shop-1-fees", work("fee", 3)).check()) == (
        "refuted",
        [("SHOP-1", "fails", "base")],
    )
    assert seen(shop.commit(work("fee", 2)).check()) == ("proven", [("SHOP-1", "holds", "base")])
    merge(shop, "shop-1-fees")

    # Thursday: the second ticket's branch weakens its criteria, which only their owner can allow.
    branch(shop, "taxes", work("tax", 3), {file("SHOP-2"): returns("tax", 3)})
    report = shop.check("--ticket", "SHOP-2")
    assert (seen(report), report.rules("warning")) == (
        ("refuted", [("SHOP-2", "fails", "base")]),
        {"check-touched"},
    )
    assert shop.check().rules() == {"check-touched"}  # nor does it help to name no ticket
    report = shop.check("--ticket", "SHOP-2", "--approved-by", "@lead")
    assert seen(report) == ("proven", [("SHOP-2", "holds", "approved")])

    # Friday: the third ticket's criteria came before its work, and so they count.
    shop.git("switch", "-q", "SHOP-3-tips")
    shop.git("merge", "-q", "--no-edit", "main")
    assert seen(shop.commit(work("tip", 2)).check()) == ("proven", [("SHOP-3", "holds", "branch")])
    merge(shop, "SHOP-3-tips")

    # Merged criteria hold up no later work. For a change that names them again, they are guards.
    later = {"rate.py": SHOP["rate.py"].replace("1", "5") + "\ndef half():\n    return 7\n"}
    later["tests/test_half.py"] = "from rate import half\n\ndef test_half():\n    assert half() == 7\n"
    assert seen(branch(shop, "halves", later).check()) == ("proven", [])
    report = verify(shop, "--ticket", "SHOP-1", "--ticket", "SHOP-3")
    assert [(each["status"], each["guard"]) for each in report["criteria"]] == [("holds", True)] * 2


@pytest.mark.parametrize(
    "commits",
    [
        [{file("A-1"): returns("fee", 3), **work("fee", 3)}],
        [work("fee", 3), {file("A-1"): returns("fee", 3)}],
        [{file("A-1"): returns("fee", 2)}, work("fee", 3), {file("A-1"): returns("fee", 3)}],
    ],
    ids=["with the work", "after it", "weakened since"],
)
def test_criteria_that_did_not_come_first_are_run_as_the_authors_own(shop, commits):
    report = verify(branch(shop, "a-1", *commits))
    assert seen(report) == ("unproven", [("A-1", "holds", "change")])
    assert "the author's own" in report.finding("check-touched")["message"]


def test_work_that_is_passed_off_as_its_criterions_check_proves_nothing(shop):
    first = {file("A-1"): returns("new", 3, more='files = ["new.py"]'), **work("new", 3)}
    assert statuses(verify(branch(shop, "a-1", first))) == ["vacuous"]
    shop.git("switch", "-q", "main")
    shop.commit({"done.toml": (given := returns("fee", 2))})
    shop.write(
        {"done.toml": given + returns("fee", 3, name="own", more='files = ["*.py"]'), **work("fee", 3)}
    )
    assert "criterion-unmet" in shop.check(checks=["ratchet"]).rules("error")


def test_the_author_cannot_choose_who_approves_their_own_criteria(shop):
    branch(shop, "a-1", {file("A-1"): returns("fee", 3), **work("fee", 3)})
    assert [verify(shop, "--approved-by", name).verdict for name in ("@team", "lead")] == [
        "unproven",
        "proven",
    ]
    assert shop.couldfail("done", "pin").returncode == 0
    assert seen(verify(shop, "--base", "main")) == ("proven", [("A-1", "holds", "pin")])


def test_a_criterion_or_a_check_that_came_first_cannot_be_dropped_or_edited_later(shop):
    first = {
        file("A-1"): returns("fee", 3) + criterion('"sh check.sh"', "tax"),
        "check.sh": "grep -q 2 tax.py\n",
    }
    report = verify(branch(shop, "a-1", first, work("fee", 3), {"check.sh": "grep -q 3 fee.py\n"}))
    assert (statuses(report), report.finding("check-touched")["path"]) == (["holds", "fails"], "check.sh")
    assert (
        "takes away tax"
        in verify(shop.commit({file("A-1"): returns("fee", 3)})).finding("check-touched")["message"]
    )
    report = shop.commit({file("A-1"): None}).check(checks=["ratchet"])
    assert "takes away works, tax" in report.finding("check-touched")["message"]


def test_only_criteria_from_outside_the_change_release_an_expectation_and_only_until_they_are_met(shop):
    releasing = returns("fee", 3, more='may_change = ["tests/"]')
    shop.commit(work("fee", 2))
    assert branch(shop, "a-1", {file("A-1"): releasing}, work("fee", 3)).check().rules() == {
        "expectation-changed"
    }
    shop.git("switch", "-q", "main")
    shop.commit({file("A-1"): releasing})
    assert branch(shop, "a-1", work("fee", 3)).check().verdict == "proven"
    merge(shop, "a-1")
    shop.commit(work("tax", 2))
    assert branch(shop, "a-1", work("tax", 3)).check().rules() == {"expectation-changed"}


def test_a_root_criterion_is_a_guard_once_met_but_not_if_it_always_held(shop, tmp_path):
    shop.commit({"done.toml": returns("fee", 2) + returns("tip", 1, name="always")})
    shop.commit(work("fee", 2)).commit({"done.toml": "# Ours.\n" + (shop.root / "done.toml").read_text()})
    assert statuses(verify(shop.write(work("tax", 2)))) == ["holds", "vacuous"]
    assert statuses(verify(shop.write(work("fee", 3)))) == ["fails", "vacuous"]
    shop.git("clone", "-q", "--depth=1", shop.root.as_uri(), str(tmp_path / "clone"))
    shop.root = tmp_path / "clone"
    assert statuses(verify(shop.write(work("tax", 2)))) == ["not_measured"] * 2


def test_a_check_script_that_came_with_its_criterion_does_not_make_it_look_met(shop):
    shop.commit({"done.toml": criterion('"sh check.sh"'), "check.sh": "grep -q 1 fee.py\n"})
    assert statuses(verify(shop.commit(work("tax", 2)).write(work("tip", 2)))) == ["vacuous"]


def test_another_tickets_guard_binds_only_once_that_ticket_is_merged(shop):
    shop.commit({file("A-1"): returns("fee", 2) + returns("tax", 1, name="kept", more="guard = true")})
    shop.commit({file("broken"): "[[criterion\nguard"})
    assert seen(branch(shop, "taxes", work("tax", 2)).check()) == ("proven", [])
    merge(branch(shop, "a-1", work("fee", 2)), "a-1")
    report = branch(shop, "taxes", work("tax", 2)).check(checks=["ratchet"])
    assert seen(report) == ("refuted", [("A-1", "fails", "base")])


def test_a_ticket_is_retired_unasked_once_it_is_met_and_not_before(shop):
    shop.commit({file("A-1"): returns("fee", 2)})
    assert branch(shop, "tidy", {file("A-1"): None}).check(checks=["ratchet"]).rules() == {"check-touched"}
    report = branch(shop, "a-1", {file("A-1"): None, **work("fee", 2)}).check()
    assert seen(report) == ("proven", [("A-1", "holds", "base")])


def test_a_new_file_that_cannot_be_read_is_caught_before_it_is_merged(shop):
    report = branch(shop, "plans", {file("A-1"): "[[criterion]]\nclaim = 'a'\n"}).check(checks=["ratchet"])
    assert report.rules() == {"criterion-flawed"}


def test_an_owners_approval_of_the_commit_is_a_persons_approval(shop):
    shop.commit({"done.toml": criterion('{ person = "the wording" }')}).write(work("fee", 2))
    assert [statuses(verify(shop, "--approved-by", name)) for name in ("other", "team")] == [
        ["pending"],
        ["holds"],
    ]
