from tests.checks.shop import break_heavy, rewrite_heavy, start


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
        break_heavy(project).write({"tests/heavy.golden": "22.0"}).check().finding("expectation-changed")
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
