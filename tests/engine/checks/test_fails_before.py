from tests.engine.runners.samples import FIXED, NEW_TEST, OLD_TEST, UNITTEST, fix, unittests


def counts(report):
    return {name: number for name, number in report.check("fails-before")["counts"].items() if number}


def test_each_new_test_is_sorted_by_how_it_fares_on_the_old_code(project):
    tests = unittests(OLD_TEST, NEW_TEST, "assert double(2) > 3", "assert half(4) == 2")
    files = {
        "calc.py": FIXED + "def half(n):\n    return n // 2\n",
        "test_calc.py": tests,
        "sign.py": "def negate(n):\n    return -n\n",
        "test_sign.py": unittests("assert negate(1) == -1", module="sign"),
    }
    report = fix(project).write(files).check(*UNITTEST)
    assert counts(report) == {"assertion": 1, "import_error": 2, "pass": 1}
    assert report.verdict == "proven"


def test_a_refactor_is_not_faulted_for_tests_that_pass_before(project):
    project.commit({"calc.py": "def double(n):\n    return n + n\n", "test_calc.py": unittests(OLD_TEST)})
    report = project.write({"calc.py": FIXED, "test_calc.py": unittests(OLD_TEST, NEW_TEST)}).check(*UNITTEST)
    assert counts(report) == {"pass": 1}
    assert report.verdict == "proven", report["findings"]


def test_a_fix_whose_new_test_passes_without_it_is_unproven(project):
    report = (
        fix(project).write({"test_calc.py": unittests(OLD_TEST, "assert double(5) > 5")}).check(*UNITTEST)
    )
    assert "passes-before" in report.rules("note")
    assert report.verdict == "unproven"


def test_a_change_to_tests_alone_is_not_faulted(project):
    project.commit({"calc.py": FIXED, "test_calc.py": unittests(OLD_TEST)})
    report = project.write({"test_calc.py": unittests(OLD_TEST, NEW_TEST)}).check(*UNITTEST)
    assert report.check("fails-before")["status"] == "skipped"
    assert report.verdict == "proven"


def test_a_new_test_that_loops_on_the_old_code_notices_the_fix(project):
    source = "def double(n):\n    while n == 5:\n        pass\n    return n * 2\n"
    project.commit({"calc.py": source, "test_calc.py": unittests(OLD_TEST)})
    report = project.write({"calc.py": FIXED, "test_calc.py": unittests(OLD_TEST, NEW_TEST)}).check(*UNITTEST)
    assert counts(report) == {"assertion": 1}


def test_a_new_import_does_not_hide_what_the_other_tests_do(project):
    head = "from calc import HALF, half\nROWS = [HALF.real]"
    tests = unittests(
        OLD_TEST, NEW_TEST, "assert double(2) > 3", "assert half(4) == 2", "assert ROWS", head=head
    )
    source = FIXED + "HALF = 2\ndef half(n):\n    return n // HALF\n"
    report = fix(project).write({"calc.py": source, "test_calc.py": tests}).check(*UNITTEST, "--budget", "60")
    assert counts(report) == {"assertion": 1, "import_error": 2, "pass": 1}
