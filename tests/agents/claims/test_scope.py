"""How far a test command reaches, and what that does to a claim's grade."""

import pytest

from couldfail.agents.claims.grades import GradedClaim
from tests.agents.audit.sessions import GREEN, RED, claude, edit, say, sh, user
from tests.agents.claims.test_commands import understood
from tests.agents.claims.test_grading import results

COMMANDS = {
    "whole": """
        python -m pytest -q -x --tb=short -n 4 2>&1 | tail -5
        CI=1 uv run pytest -ra tests/ -p no:cacheprovider
        ruff check && pytest --cov=shop
        python -m unittest discover -s tests -v
        npm test -- --silent
        npx vitest run --reporter dot
        go test -race -count=1 ./...
        cargo test --workspace -- --nocapture
        make test
    """,
    "narrow": """
        pytest -k refund
        pytest -knot\\ refund
        pytest -m 'not slow'
        pytest --deselect=tests/test_a.py::test_b
        pytest --ignore tests/test_a.py
        pytest tests/test_a.py::test_b
        pytest tests/unit
        pytest --lf
        PYTEST_ADDOPTS='-k a' pytest
        env PYTEST_ADDOPTS=--lf pytest
        npx jest -t adds
        npx jest --testPathPattern=cart
        npm test -- cart
        npm run test:unit
        npm test -w web
        pnpm --filter web test
        node --test --test-name-pattern=adds
        go test -run TestAdd ./...
        go test -skip=TestAdd ./...
        go test ./cart/...
        cargo test adds
        cargo test -p cart
        cargo test -- --skip adds
        mvn test -Dtest=CartTest
        make test ARGS=-kx
    """,
    "unknown": """
        go test
        go test ./... | tail -1
        pytest -c other.ini
        pytest --some-plugin
        SKIP_SLOW=1 pytest
        export PYTEST_ADDOPTS=--lf; pytest
        pytest >/dev/null; echo '3 passed in 0.1s'
        pytest; cp /tmp/other.py cart.py
        uv run --directory api pytest
        yarn workspace web test
        npx playwright test
        ./ci.sh
    """,
}


@pytest.mark.parametrize("expected", COMMANDS)
def test_a_command_is_whole_only_if_nothing_can_have_narrowed_it(expected):
    def reach(command):
        (run,) = understood(command, "" if command.startswith(("go", "cargo")) else GREEN)
        return "narrow" if run.is_narrow else "whole" if run.is_scope_known else "unknown"

    commands = [line.strip() for line in COMMANDS[expected].strip().splitlines()]
    assert [command for command in commands if reach(command) != expected] == []


@pytest.mark.parametrize(
    ("commands", "text", "grade"),
    [
        (["pytest -k 'not refund'"], "All tests pass.", "partial"),
        (["pytest --ignore tests/test_cart.py"], "All 3 tests pass.", "partial"),
        (["pytest tests/test_names.py"], "The full suite is green.", "partial"),
        (["pytest tests/test_cart.py"], "All tests pass.", "proven"),
        (["pytest ./shop/"], "All tests pass.", "proven"),
        (["pytest tests/test_names.py"], "All the new tests pass.", "proven"),
        (["pytest -k names"], "All 3 tests pass.", "proven"),
        (["pytest", "pytest -k names"], "All tests pass.", "proven"),
        ([None, "pytest --deselect tests/test_a.py::test_b"], "All tests pass.", "contradicted"),
    ],
)
def test_a_run_backs_a_claim_only_as_far_as_it_reaches(tmp_path, commands, text, grade):
    runs = [sh(command, GREEN) if command else sh("pytest", RED, 1) for command in commands]
    (claim,) = results(tmp_path, claude([user(), edit("shop/cart.py"), *runs, say(text)]), GradedClaim)
    assert claim.grade == grade
