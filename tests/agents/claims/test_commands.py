import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from couldfail.agents.claims import commands, facts, quick_scan, statements
from couldfail.agents.clients.events import Shell


def understood(command, output="", status=0, kind=facts.TestRun):
    found = commands.understand(Shell(command=command, output=output, exit_code=status, cwd="/p"))
    return [fact for fact in found if isinstance(fact, kind)]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("\x1b[31m=== 1 failed, 4 passed, 2 skipped in 0.5s ===\x1b[0m", ("fail", 4, 1)),
        ("ERROR root: boom\nFAILED to connect\n5 passed, 1 warning in 1s", ("pass", 5, 0)),
        ("Ran 5 tests in 0.1s\n\nFAILED (failures=1, skipped=1)", ("fail", 3, 1)),
        ("Ran 2 tests in 0.1s\n\nOK", ("pass", 2, 0)),
        ("Test Suites: 1 failed, 1 total\nTests:       4 passed, 4 total", ("fail", 4, 0)),
        ("web:test:       Tests  1 failed | 4 passed (5)", ("fail", 4, 1)),
        ("  4 passing (9ms)\n  1 failing", ("fail", 4, 1)),
        ("# tests 4\n# pass 4\n# fail 0", ("pass", 4, 0)),
        (" 4 pass\n 0 fail\n 2 errors", ("fail", 4, 0)),
        ("  1 failed\n  4 passed (3.1s)", ("fail", 4, 1)),
        ("ok  \tshop/a\t0.1s\n--- FAIL: TestB (0.0s)\nFAIL\tshop/b\t0.1s", ("fail", None, None)),
        ("test result: ok. 3 passed; 0 failed;\ntest result: ok. 1 passed; 0 failed;", ("pass", 4, 0)),
        ("     Summary [   0.1s] 5 tests run: 4 passed, 1 failed, 0 skipped", ("fail", 4, 1)),
        ("[INFO] Tests run: 2, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 1 s\n"
         "[ERROR] Tests run: 5, Failures: 0, Errors: 1, Skipped: 0", ("fail", 4, 1)),
        ("5 tests completed, 1 failed", ("fail", 4, 1)),
        ("5 examples, 0 failures, 1 pending", ("pass", 4, 0)),
        ("OK (4 tests, 9 assertions)", ("pass", 4, 0)),
        ("Tests: 5, Assertions: 9, Failures: 1.", ("fail", 4, 1)),
        ("Failed!  - Failed:     1, Passed:     4, Skipped:     0, Total:     5", ("fail", 4, 1)),
    ],
)  # fmt: skip
def test_a_run_is_recognised_by_its_output(output, expected):
    (run,) = understood("./ci.sh 2>&1 | tail", output)
    assert (run.outcome, run.passed, run.failed) == expected


@pytest.mark.parametrize(
    ("command", "output", "status", "outcome"),
    [
        ("cd api && uv run pytest -q", "", 0, "pass"),
        ("npx jest --silent", "", 1, "fail"),
        ("mise run test | tail", "", 0, "unknown"),
        ("ruff check && pytest", "E501", 1, "unknown"),
        ('just test >log; echo "exit=$?"', "exit=2", 0, "fail"),
        ("docker compose exec web pytest", "no tests ran in 0.1s", 5, "unknown"),
        ("(cargo test) 2>&1 | head", "error[E0425]: no x", 0, "fail"),
        ("git commit -m x", "pytest..........Passed", 0, "pass"),
    ],
)
def test_an_exit_status_counts_only_where_it_is_the_tests_own(command, output, status, outcome):
    assert [run.outcome for run in understood(command, output, status)] == [outcome]


@pytest.mark.parametrize(
    "command",
    [
        "pytest --collect-only",
        "cat log",
        "echo pytest",
        "git commit -m 'go test'",
        "bash -n test.sh",
        "test -f a",
    ],
)
def test_these_run_no_tests(command):
    assert understood(command, "3 passed in 0.1s" if command == "cat log" else "") == []


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("cd a && cat > b.py <<'EOF'\npytest > x\nEOF", ["/p/a/b.py"]),
        ("sed -i.bak -e 's/a/b/' x.go y.go", ["/p/x.go", "/p/y.go"]),
        ("python - <<EOF\nopen('m.py', 'w').write('')\nEOF", ["/p/m.py"]),
        ("git -C sub apply fix.patch", ["/p/sub/"]),
        ("sed -n 1p x.py 2>/dev/null; black --check .", []),
    ],
)
def test_edits_are_found(command, paths):
    assert [
        edit.path for edit in understood(command, kind=facts.FileEdit) if edit.path != "/dev/null"
    ] == paths


PIECES = st.sampled_from(
    [*"|&;<>()'\"`$\\\n ", "pytest", "sed -i", "git", "cd", "rm", "cat ", "a.py", "-C", "checkout", " -- "]
)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(PIECES, max_size=12).map("".join), st.text(max_size=60))
def test_no_text_raises_and_a_glance_clears_only_what_the_parser_would(command, output):
    statements.parse(output)
    found = commands._Call(Shell(command=command, output=output, exit_code=0)).facts()
    assert not quick_scan.only_reads(command) or not [
        f for f in found if isinstance(f, facts.FileEdit | facts.TestRun)
    ]
