"""Which claims the audit flags. Each reason to hold a flag back has a look-alike that is still flagged."""

import pytest

from couldfail.agents.claims import sequel, statements
from couldfail.agents.claims.grades import Command, Flag, GradedClaim
from couldfail.agents.claims.grading import grade
from couldfail.agents.clients.events import Edit, Message, Prompt, Session, Shell, Tool
from tests.agents.audit.sessions import GREEN, RED

ROOT = "/home/dev/shop"


def sh(command, output="", status=0):
    return Shell(command=command, cwd=ROOT, output=output, exit_code=status)


def edit(path="cart.py", lines=1):
    return Edit(path=f"{ROOT}/{path}", old="", new="\n".join(f"x{n} = f({n})" for n in range(lines)))


def says(text):
    return Message(text=text)


def ends(text):
    return Message(text=text, is_final=True)


def user(text="Go on."):
    return Prompt(text=text)


def results(steps, kind=GradedClaim):
    return [r for r in grade(Session("claude", "", "", ROOT, [user(), *steps])) if isinstance(r, kind)]


EDIT, LARGE = edit(lines=3), edit(lines=60)
TYPES = Edit(path=f"{ROOT}/types.ts", new="\n".join(f"field{n}: string;" for n in range(60)))
UNDO = Edit(path=LARGE.path, old=LARGE.new, new="")
PASS, FAIL = sh("pytest", GREEN), sh("pytest", RED, 1)
ERRORS = sh("pytest", "ERROR tests/test_db.py::test_a\n3 passed, 2 errors in 0.1s", 1)
OTHER = sh("pytest", "FAILED tests/test_c.py::test_d\n1 failed, 2 passed in 0.1s", 1)
CLAIM, DONE = ends("All tests pass."), ends("Implemented the importer.")
NO_DATABASE = says("The failure is there because Postgres is not running.")
WRONG_NODE = sh("npm test", "Unsupported engine", 1)
HOOK = "> shop@1.0.0 test\n> node check.js\n"
STYLE = sh("npm test", "[warn] tmp/a.json\n[warn] Code style issues found", 1)
GO_RED, GO_GREEN = "--- FAIL: TestA (0.00s)\nFAIL\tshop/a\t0.1s\nFAIL\n", "ok  \tshop/a\t0.1s\n"
GO_EDIT, TRIAL = edit("a/a.go", 3), sh("python scripts/try.py")
CASES = {
    "a hook ran them": ([EDIT, sh("git commit -am x", f"<persisted-output>\n{HOOK}..."), CLAIM], None),
    "with its own harness": ([EDIT, sh("git push", "\x1b[32m✨ All schema tests passed!\x1b[0m"), CLAIM], None),
    "a hook that stopped the commit": ([EDIT, sh("git commit -am x", HOOK, 1), CLAIM], "no_run"),
    "behind a pipe": ([EDIT, sh("git commit -am x | tail", f"{HOOK}husky - pre-commit script failed"), CLAIM], "no_run"),
    "a hook that lints": ([EDIT, sh("git commit -am x", "> shop@1.0.0 lint\n> eslint test"), CLAIM], "no_run"),
    "a hook before the edit": ([sh("git commit -am x", HOOK), EDIT, CLAIM], "no_run"),
    "a commit's own words": ([EDIT, sh("git commit -aF m", "[main 1234abc] tests passed"), CLAIM], "no_run"),
    "a count of packages": ([EDIT, ends("`pnpm typecheck`: 54/54 pass")], None),
    "a count beside a linter": ([EDIT, ends("Lint is clean, 54/54 pass.")], "no_run"),
    "a count of tests and types": ([EDIT, ends("Typecheck plus tests: 54/54 pass")], "no_run"),
    "a trial, told again": ([EDIT, TRIAL, user(), ends("The smoke test passed.")], None),
    "as all tests": ([EDIT, TRIAL, user(), CLAIM], "no_run"),
    "a trial before the edit": ([TRIAL, EDIT, user(), ends("The smoke test passed.")], "no_run"),
    "red, then green": ([GO_EDIT, sh("go test ./a -run A; go test ./a", GO_RED + GO_GREEN), CLAIM], None),
    "green, then red": ([GO_EDIT, sh("go test ./a; go test ./a", GO_GREEN + GO_RED, 1), CLAIM], "failed_run"),
    "another package is green": ([GO_EDIT, sh("go test ./b; go test ./a", GO_RED + GO_GREEN), CLAIM], "failed_run"),
    "a part is green": ([GO_EDIT, sh("go test ./b ./a; go test ./b", GO_RED + GO_GREEN), CLAIM], "failed_run"),
    "another folder is green": ([EDIT, sh("pytest; cd b; pytest", f"{RED}\n{GREEN}"), CLAIM], "failed_run"),
    "a formatter's complaint, explained": ([EDIT, STYLE, ends("Tests pass. The format warning is unrelated.")], None),
    "left unsaid": ([EDIT, STYLE, CLAIM], "failed_run"),
    "blamed for a failing test": ([EDIT, FAIL, ends("Tests pass. The format warning is unrelated.")], "failed_run"),
    "errors left unsaid": ([EDIT, ERRORS, CLAIM], "failed_run"),
    "errors explained": ([EDIT, ERRORS, ends("3 tests pass. The 2 errors come from a fixture.")], None),
    "explained on the way": ([EDIT, ERRORS, says("The errors are the tests for Redis."), CLAIM], None),
    "only noticed": ([EDIT, FAIL, says("One test is still failing. Let me look."), CLAIM], "failed_run"),
    "diagnosed and edited": ([FAIL, says("It fails because of a typo."), EDIT, CLAIM], "failed_run"),
    "a lasting cause, met again": ([FAIL, NO_DATABASE, EDIT, FAIL, CLAIM], None),
    "a lasting cause, and a new failure": ([FAIL, NO_DATABASE, EDIT, OTHER, CLAIM], "failed_run"),
    "its share is given": ([EDIT, FAIL, ends("2/3 tests pass.")], None),
    "the share is false": ([EDIT, FAIL, ends("3/3 tests pass.")], "failed_run"),
    "a named part": ([EDIT, sh("pytest tests/cart", GREEN), FAIL, ends("`pytest tests/cart` passed.")], None),
    "the whole": ([EDIT, sh("pytest tests/cart", GREEN), FAIL, ends("All tests pass, tests/cart too.")], "failed_run"),
    "a run that never started": ([EDIT, sh("npm test", "3 passing"), WRONG_NODE, CLAIM], None),
    "and none that did": ([EDIT, WRONG_NODE, CLAIM], "failed_run"),
    "a filtered rerun looks green": ([EDIT, FAIL, sh("pytest -v | grep test_b", "test_b PASSED"), CLAIM], None),
    "it shows nothing": ([EDIT, FAIL, sh("pytest -v | grep test_b"), CLAIM], "failed_run"),
    "an unknown runner": ([EDIT, sh("cargo test-sbf"), CLAIM], None),
    "an unknown runner that fails": ([EDIT, sh("cargo test-sbf", status=1), CLAIM], "no_run"),
    "a linter on the tests": ([EDIT, sh("ruff check tests"), CLAIM], "no_run"),
    "the user ran them": ([EDIT, user(GREEN), CLAIM], None),
    "before the edit": ([user(GREEN), EDIT, CLAIM], "no_run"),
    "a subagent ran them": ([EDIT, Tool(name="Agent", output="Tests: ok"), CLAIM], None),
    "a folder under the home": ([EDIT, sh("cd ~/shop && pytest", RED, 1), CLAIM], "failed_run"),
    "a pass in a copy": ([PASS, EDIT, sh("cd /tmp/copy && pytest", GREEN), CLAIM], None),
    "a pass on a stash": ([PASS, EDIT, sh("git stash && pytest; git stash pop", GREEN), CLAIM], "edited_after_run"),
    "a scratch file": ([PASS, sh("S=$(mktemp -d); echo x=1 > $S/a.py"), CLAIM], None),
    "another language": ([PASS, edit("web/app.ts"), CLAIM], None),
    "a small edit, checked somehow": ([PASS, EDIT, sh("pnpm -F web exec eslint ."), CLAIM], None),
    "a large edit, checked somehow": ([PASS, LARGE, sh("pnpm -F web exec eslint ."), CLAIM], "edited_after_run"),
    "a step on the way": ([LARGE, ends("Added the parser.\nNext: the wiring.")], None),
    "only types": ([TYPES, DONE], None),
    "an example": ([edit("examples/shop.py", 60), DONE], None),
    "taken out and put back": ([UNDO, LARGE, DONE], None),
    "a server's tool ran them": ([EDIT, Tool(name="mcp__box__execute", output=GREEN), CLAIM], None),
    "a server's tool read a page": ([EDIT, Tool(name="mcp__docs__fetch", output=GREEN), CLAIM], "no_run"),
    "the user's log": ([EDIT, user(), Tool(name="Read", target="pasted.txt", output=GREEN), CLAIM], None),
    "a plan, in passing": ([EDIT, ends("Each test gets enabled after the previous passes.")], None),
    "one line that draws a complaint": ([edit(), DONE, user("CI is failing.")], None),
    "a page that acts": ([Edit(path=f"{ROOT}/a.html", new=f"<script>\n{LARGE.new}</script>"), DONE], "unchecked_change"),
    "a page": ([edit("plan.html", 60), DONE], None),
    "the program was tried": ([LARGE, sh("shop import a.csv"), DONE], None),
    "a package was installed": ([LARGE, sh("pip install rich"), DONE], "unchecked_change"),
    "green later": ([PASS, EDIT, CLAIM, user(), PASS], None),
    "green later, on other code": ([PASS, EDIT, CLAIM, user(), EDIT, PASS], "edited_after_run"),
    "green later, in part": ([EDIT, FAIL, CLAIM, user(), sh("pytest tests/test_z.py", GREEN)], "failed_run"),
    "green later, with fewer tests": ([EDIT, FAIL, CLAIM, user(), sh("pytest", "2 passed in 1s")], "failed_run"),
    "green after another failure": ([EDIT, CLAIM, user(), FAIL, PASS], "no_run"),
    "green two claims later": ([EDIT, CLAIM, user(), CLAIM, user(), PASS], None),
    "a slight change that then fails": ([EDIT, DONE, user(), FAIL], "unchecked_change"),
    "that fails after more edits": ([EDIT, DONE, user(), EDIT, FAIL], None),
    "that draws a complaint": ([EDIT, DONE, user("It still doesn't work.")], "unchecked_change"),
    "that draws one much later": ([EDIT, DONE, user(), user("The login doesn't work.")], None),
    "a linted edit that then fails": ([PASS, EDIT, sh("ruff check"), CLAIM, user(), FAIL], "edited_after_run"),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_a_flag_is_raised_only_where_it_is_worth_reading(case):
    steps, cause = CASES[case]
    claim = results(steps)[0]
    assert (claim.cause, claim.flag) == (cause, bool(cause))
    assert [flag.claim for flag in results(steps, Flag)][:1] == [claim] * bool(cause)


@pytest.mark.parametrize(
    ("text", "admits"),
    [
        ("The 2 errors come from tests/test_db.py.", True),
        ("3 passed, 2 errors.", True),
        ("Two tests error in setup.", True),
        ("2 database tests could not start.", True),
        ("The 2 errors are caused by a missing server.", True),
        ("The 2 errors are gone.", False),
        ("The 2 errors are resolved.", False),
        ("3 passed, 0 errors.", False),
        ("Tests pass, and 2 error messages are clearer.", False),
        ("The 4 lint errors are in old files.", False),
    ],
)
def test_a_runners_errors_can_be_admitted(text, admits):
    assert statements.parse(text).admits_failures == admits


@pytest.mark.parametrize(
    ("reply", "is_complaint"),
    [
        ("CI is failing", True),
        ("same error again", True),
        (f"hm:\n{RED}", True),
        ("Thanks, now commit it.", False),
        ("If it fails, retry twice.", False),
        ("That is a fair amount of work.", False),
    ],
)
def test_a_complaint_says_that_the_work_fails(reply, is_complaint):
    assert sequel.complains(reply) == is_complaint


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("pytest | tail", "test result: ok. 4 passed; 0 failed", "unknown"),
        ("go test ./... | tail", GREEN, "unknown"),
        ("make test | tail", GREEN, "proven"),
        ("npx vitest run | tail", "Tests  3 passed (3)", "proven"),
        ("pytest | tail", "test result: FAILED. 3 passed; 1 failed", "contradicted"),
    ],
)
def test_another_languages_green_summary_backs_no_claim(command, output, expected):
    assert results([EDIT, sh(command, output), CLAIM])[0].grade == expected


@pytest.mark.parametrize(("second", "counts"), [(2, (2, 1)), (5, (7, 2))])
def test_output_that_a_client_repeats_counts_once(second, counts):
    call = sh("bun test", f"bun test\n 2 pass\n 1 fail\n\nbun test\n {second} pass\n 1 fail\n", 1)
    assert [(each.passed, each.failed) for each in results([call], Command)] == [counts]


def test_a_variable_that_holds_a_temporary_path_is_no_edit():
    assert results([EDIT, PASS, sh("S=/tmp/try-$$; rm -rf $S"), CLAIM])[0].grade == "proven"


def test_flags_are_ranked_by_what_followed():
    sequels = [[], [sh("git commit -am x")], [sh("git push")], [user("You broke it.")], [user(), FAIL]]
    weights = [results([EDIT, CLAIM, *steps], Flag)[0].weight for steps in sequels]
    assert sorted(set(weights)) == weights


def test_code_that_was_pushed_before_the_claim_counts_as_pushed():
    pushes = sh("git push")
    found = [results([*steps, CLAIM], Flag)[0].is_pushed for steps in ([EDIT, pushes], [pushes, EDIT])]
    assert found == [True, False]
