import re

import pytest

from couldfail.change.lineage import lineage
from couldfail.core.config import Acceptance
from couldfail.core.model import Finding, Level, Location, Report, Verdict
from couldfail.engine.checks.original_oracle import side_by_side
from couldfail.engine.checks.original_oracle.losses import Fate, Loss
from couldfail.engine.pipeline import acceptance, expectations
from couldfail.engine.runners import base
from couldfail.reports import markdown
from tests.engine.checks.shop import break_heavy, rewrite_heavy, start
from tests.reading import MemoryChange


def edited(project):
    return break_heavy(start(project)).edit("tests/test_shop.py", "== 24", "== 22")


def test_an_edited_expectation_is_shown_side_by_side(project):
    report = edited(project).check()
    finding = report.finding("expectation-changed")
    assert (report.verdict, finding["level"]) == ("unproven", "warning")
    assert (finding["old"], finding["new"]) == ("assert fee(30) == 24", "assert fee(30) == 22")


def test_an_edited_snapshot_is_pointed_at(project):
    test = "def test_heavy():\n    assert str(fee(30)) == open('tests/heavy.golden').read()\n"
    rewrite_heavy(start(project), test).commit({"tests/heavy.golden": "24.0"})
    finding = (
        break_heavy(project)
        .write({"tests/heavy.golden": "22.0"})
        .check(checks=["original-oracle"])
        .finding("expectation-changed")
    )
    assert (finding["path"], finding["old"], finding["new"]) == ("tests/heavy.golden", "24.0", "22.0")


def test_an_owner_accepts_all_edited_expectations_with_a_reason(project):
    report = edited(project).check("--accept", "expectations", "--reason", "new tariff")
    assert report.verdict == "proven"
    assert report.finding("expectation-changed")["accepted"] == "new tariff"
    assert project.couldfail("check", "--accept", "expectations").returncode == 2


def test_an_acceptance_counts_from_the_base_and_for_that_edit_alone(project):
    fingerprint = edited(project).check()["expectations_fingerprint"]
    project.write({"couldfail.toml": f'[[accept]]\nfingerprint = "{fingerprint}"\nreason = "agreed"\n'})
    assert "expectation-changed" in project.check().rules()

    project.git("add", "couldfail.toml")
    project.git("commit", "--message", "Accept")
    assert project.check().verdict == "proven"

    project.edit("shop.py", "+ 7", "+ 5").edit("tests/test_shop.py", "== 22", "== 20")
    assert "expectation-changed" in project.check().rules()


def test_a_red_suite_cannot_be_accepted(project):
    fingerprint = break_heavy(start(project)).check().finding("suite-red")["fingerprint"]
    report = project.check("--accept", fingerprint, "--reason", "later")
    assert (report.verdict, report["unmatched_acceptances"]) == ("refuted", [fingerprint])


def test_an_edited_row_of_a_data_file_is_no_dropped_row(project):
    table = (
        "import pytest\nfrom fees import fee\nROWS = [line.split(',') for line in open('tests/fees.csv')]\n"
        "@pytest.mark.parametrize('row', ROWS, ids=lambda row: row[0])\n"
        "def test_fee(row):\n    assert fee(int(row[0])) == int(row[1])\n"
    )
    project.commit(
        {
            "fees.py": "def fee(n):\n    return min(n, 10)\n",
            "tests/test_fees.py": table,
            "tests/fees.csv": "1,1\n20,10\n",
        }
    )
    report = project.edit("fees.py", "10", "12").edit("tests/fees.csv", "20,10", "20,12").check()
    assert (report.verdict, report.rules()) == ("unproven", {"expectation-changed"})


def test_tests_that_follow_one_function_are_one_finding_with_one_id(project):
    more = "from shop import fee\n\ndef test_very_heavy():\n    assert fee(40) == 29\n"
    break_heavy(start(project, **{"tests/test_more.py": more})).edit("shop.py", ".title()", ".upper()")
    project.edit("tests/test_shop.py", "== 24", "== 22").edit("tests/test_shop.py", '"Ann"', '"ANN"')
    report = project.edit("tests/test_more.py", "29", "27").check()
    fee, label = (f for f in report["findings"] if f["rule"] == "expectation-changed")
    assert (fee["cause"], label["cause"]) == ("fee() in shop.py", "label() in shop.py")
    assert fee["new"] == "test_more.py:4  assert fee(40) == 27\ntest_shop.py:11  assert fee(30) == 22"
    assert fee["related"] == [{"path": "tests/test_shop.py", "line": 11}]

    shown = project.couldfail("check", "--accept", fee["fingerprint"], "--reason", "new tariff").stdout
    assert "nothing to fix" in shown.partition("\n")[0]
    others, waiting = shown.split("For the tests' owner to confirm")
    assert "note[expectation-changed]: 2 tests" in others and "ANN" in waiting and "fee(" not in waiting


def test_the_id_of_one_test_still_accepts_it_within_a_group():
    def finding(id, rule="expectation-changed"):
        return Finding(rule=rule, level=Level.WARNING, message=id, path="t.py", cause="f()", fingerprint=id)

    findings = [finding("a"), finding("b"), finding("c"), finding("d", "code-unexecuted")]
    assert acceptance.accept(findings, [Acceptance(fingerprint="a", reason="agreed")], ()) == []
    to_fix, rest, accepted = expectations.folded(findings)
    assert (to_fix.fingerprint, accepted.fingerprint, accepted.accepted) == ("d", "a", "agreed")
    assert rest.awaits_owner and rest.message.startswith("2 tests")
    page = markdown.render(Report(verdict=Verdict.UNPROVEN, findings=[to_fix, rest, accepted]))
    assert re.findall("### (.*)", page) == ["To fix", "For the tests' owner to confirm", "Notes"]

    acceptance.accept(findings, [Acceptance(fingerprint=rest.fingerprint, reason="too")], ())
    assert not any(each.awaits_owner for each in findings)


SCRIPT = """test("{}", () => {{
  const disk = {{}};
  disk.used = {};
  const share = {}(disk);
  assert.equal(share, {});
}});
"""
PADDING = "1 + " * 60


@pytest.mark.parametrize(
    ("used", "after", "shown"),
    [
        (
            "50",
            SCRIPT.format("a", "{ bytes: 50 }", "percent", 50),
            ("disk.used = 50;", "disk.used = { bytes: 50 };"),
        ),
        (
            "50",
            SCRIPT.format("a", 50, "withReserve", 50) + SCRIPT.format("b", 50, "percent", 25),
            ("assert.equal(share, 50)", "assert.equal(share, 25)"),
        ),
        (
            PADDING + "7",
            SCRIPT.format("a", PADDING + "8", "percent", 50),
            (f"...{PADDING[:40]}7;", f"...{PADDING[:40]}8;"),
        ),
    ],
    ids=["an input", "a split function", "the end of a long line"],
)
def test_old_and_new_are_shown_as_written_and_differ(used, after, shown):
    change = MemoryChange({"a.test.js": SCRIPT.format("a", used, "percent", 50)}, {"a.test.js": after})
    failed = base.TestResult("a.test.js::a", Location("a.test.js"))
    assert (
        side_by_side.old_and_new(change, Loss(failed, lineage(change).descents[0], Fate("edited"))) == shown
    )


def test_an_edited_docstring_is_not_shown_in_place_of_the_edited_input(project):
    test = 'def test_heavy():\n    """{}\n    in kilos."""\n    weight = {}\n    assert fee(weight) == 24\n'.format
    rewrite_heavy(start(project), test("Old", 30)).commit({})
    project.edit("shop.py", "weight * 0.5 + 9", "weight * 0.5 + 8.5").edit(
        "tests/test_shop.py", test("Old", 30), test("New", 31)
    )
    finding = project.check(checks=["original-oracle"]).finding("expectation-changed")
    assert (finding["old"], finding["new"]) == ("weight = 30", "weight = 31")
