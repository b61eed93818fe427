import random
import subprocess

import pytest

from couldfail.languages import shell
from couldfail.languages.makefile import Makefile
from tests.support import require_program

REACHES = [
    "pytest",
    "cd src && pytest -q && echo ok",
    "pytest || exit 1; echo ok",
    "pytest || exit; echo ok",
    "pytest || { echo failed; exit 2; }; echo ok",
    "pytest || (echo failed && false)",
    "set -e\npytest\necho ok",
    "set -euo pipefail; pytest 2>&1 | tee log; echo ok",
    "set -o pipefail; true && pytest > log 2>&1 | cat",
    "pytest | tee log; exit ${PIPESTATUS[0]}",
    'pytest | tee log; test "${PIPESTATUS[0]}" -eq 0',
    "set +e; pytest; rc=$?; set -e; echo done; exit $rc",
    "rc=0; pytest || rc=$?; echo done; exit $rc",
    "pytest || failed=1; echo done; exit ${failed:-0}",
    "n=0; pytest || n=$((n + 1)); if (( n > 0 )); then exit 1; fi",
    "pytest; if [ $? -ne 0 ]; then exit 1; fi; echo ok",
    "pytest; rc=$?; if [[ $rc != 0 && $rc != 5 ]]; then exit $rc; fi",
    "pytest || [ $? -eq 5 ]",
    "pytest; case $? in 0|5) ;; *) exit 1;; esac",
    "if ! pytest; then echo no; exit 1; fi",
    "if pytest; then echo ok; elif false; then :; else exit 1; fi",
    "die() { echo $1; exit 1; }; pytest || die no; echo ok",
    "set -e; main() { pytest; echo ok; }; main",
    "pytest & pid=$!; wait $pid",
    "out=$(pytest)",
    "bash -ec 'pytest; echo ok'",
    "bash -o pipefail -c 'pytest | cat'",
    "set -e; trap 'rm -f log' EXIT; pytest",
    "for i in 1 2 3; do pytest && break; done",
    "set -e; for f in a b; do pytest $f; done",
    "exec pytest; echo ok",
    "RUN='pytest -q'; $RUN",
]
MASKED = {
    "pytest || true": "or",
    "pytest || echo failed": "or",
    "pytest || exit 0": "or",
    "pytest \\\n  -q || :": "or",
    "set -e; (pytest; echo ok) || true": "later-command",
    "pytest 2>&1 | tee log": "pipe",
    "set -e; true && pytest > log 2>&1 | tail -5": "pipe",
    "set -o pipefail; set +o pipefail; pytest | cat": "pipe",
    "set -o pipefail; bash -c 'pytest | cat'": "pipe",
    "pytest | cat; echo done; exit ${PIPESTATUS[0]}": "pipe",
    "pytest <<EOF | cat\ninput\nEOF": "pipe",
    "pytest; echo done": "later-command",
    "set -e; set +e; pytest; echo $?": "later-command",
    "set -e; pytest && echo ok; echo done": "later-command",
    "pytest; echo done; exit $?": "later-command",
    "pytest; rc=$?; echo $rc": "later-command",
    "bash <<EOF\npytest\necho ok\nEOF": "later-command",
    "for f in a b; do pytest $f; done": "later-command",
    "pytest; exit 0": "exit",
    "set -e; trap 'exit 0' EXIT; pytest": "exit",
    "! pytest": "negated",
    "pytest &\nwait": "background",
    "set -e; if pytest; then echo ok; fi": "condition",
    "set -e; echo $(pytest)": "substitution",
    "set -e; export out=$(pytest)": "substitution",
}


def fate(text):
    script = shell.parse(text)
    return script.fate(next(command for command in script.commands if shell.tool(command.argv)))


@pytest.mark.parametrize("text", REACHES)
def test_failure_reaches_the_exit_status(text):
    assert fate(text).outcome == "reaches"


@pytest.mark.parametrize(("text", "cause"), MASKED.items())
def test_masked_failure_names_its_cause(text, cause):
    found = fate(text)
    assert (found.outcome, found.cause, found.certain) == ("masked", cause, True)


def test_bash_agrees_with_both_tables(tmp_path):
    stub = tmp_path / "pytest"
    stub.write_text('#!/bin/sh\n[ "$1" = b ]\n')
    stub.chmod(0o755)
    (tmp_path / "src").mkdir()
    bash, env = require_program("bash"), {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    for text in [*REACHES, *MASKED]:
        done = subprocess.run([bash, "-c", text], cwd=tmp_path, env=env, capture_output=True, check=False)
        assert (done.returncode == 0) == (text in MASKED), text


@pytest.mark.parametrize(
    "text",
    [
        "pytest || pytest --lf",
        'pytest; echo "rc=$?" >> "$GITHUB_OUTPUT"',
        'pytest; rc=$?; if [ -n "$CI" ]; then exit $rc; fi',
        "pytest | tee log; if grep -q FAILED log; then exit 1; fi",
        "pytest || true; if then (",
        "if true; then pytest || true",
    ],
)
def test_what_cannot_be_told_is_unknown(text):
    assert fate(text).outcome == "unknown"


@pytest.mark.parametrize("text", ["pytest | grep -q passed", "pytest || true; ./judge results.xml"])
def test_a_later_judge_leaves_doubt(text):
    assert (fate(text).outcome, fate(text).certain) == ("masked", False)


@pytest.mark.parametrize("text", ["exit 0\npytest", "if false; then pytest; fi"])
def test_dead_command_never_runs(text):
    assert fate(text).outcome == "never_runs"


def test_command_has_its_words_redirects_and_context():
    script = shell.parse("set -e\n(A='x y' run \"a b\" c\\ d 2>err e <<EOF | cat\nbody\nEOF\n) &", line=10)
    command = script.commands[1]
    assert (command.argv, command.env, command.line) == (("run", "a b", "c d", "e"), {"A": "x y"}, 11)
    assert command.redirects == [("2>", "err", None), ("<<", "EOF", "body\n")]
    assert command.context == {"background", "subshell", "pipeline"}
    assert command.options == shell.Options(errexit=True)


def test_shebang_flags_count():
    assert fate("#!/bin/sh -e\npytest\necho ok").outcome == "reaches"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("env -u A B=1 timeout -k 5 60 uv run --with x python3.12 -X dev -m pytest -q", "pytest test"),
        ("poetry run coverage run --source pkg -m unittest discover", "unittest test"),
        (".venv/bin/py.test", "pytest test"),
        ("python manage.py test", "manage.py test test"),
        ("python tests/test_a.py", "python test"),
        ("npx --yes jest@29", "jest test"),
        ("nyc --reporter html mocha", "mocha test"),
        ("cargo +nightly clippy", "cargo clippy lint"),
        ("./gradlew check", "gradle test"),
        ("uvx ruff check .", "ruff lint"),
        ("black --check .", "black lint"),
        ("yarn tsc --noEmit", "tsc type"),
        ("npm run test:unit", "npm test"),
        ("make -C api lint", "make lint"),
        ("tox -e typing", "tox type"),
        ("bash scripts/test.sh", "script test"),
        *[
            (text, None)
            for text in (
                "pip install pytest", "echo pytest", "pytest --version", "pytest --collect-only", "npm ci",
                "command -v pytest", "black .", "make docs", "go build", "test -f x", "python -c 'import pytest'",
            )
        ],
    ],
)  # fmt: skip
def test_tools_are_recognised_behind_wrappers(text, expected):
    found = shell.recognise(shell.parse(text).commands[0].argv)
    assert (found and f"{found.name} {found.kind}") == expected


def test_makefile_gives_each_line_as_its_shell_sees_it():
    files = {
        "Makefile": "include a.mk\nRUN ?= other\ntest: lint | x\n\t-@$(RUN) $(ARGS) \\\n\t  $$HOME $(shell a (b))\n",
        "a.mk": "RUN = $(PY) -m pytest\nPY := python\nSHELL = bash -o pipefail\n",
    }
    makefile = Makefile("Makefile", files.get)
    (recipe,) = makefile.recipes("test")
    assert recipe.text.split()[:6] == ["python", "-m", "pytest", "$ARGS", "\\", "$HOME"]
    assert recipe.ignored and recipe.line == 4
    assert makefile.rules["test"].needs == ["lint", "x"] and makefile.options.pipefail


def test_no_input_raises():
    chance = random.Random(0)
    pieces = [word for text in [*REACHES, *MASKED] for word in text.split(" ")]
    pieces += [
        *"\n\n'\"`\\(){}#\0é\udcff",
        "<<",
        "$((",
        "((",
        "while",
        "until",
        "function",
        "timeout",
        "eval",
    ]
    texts = [" ".join(chance.choices(pieces, k=chance.randint(0, 14))) for _ in range(1500)]
    for text in [*texts, "( " * 2000 + "a" + " )" * 2000, "a && " * 2000 + "a", "f() { f; f; }; f"]:
        script = shell.parse(text)
        for command in script.commands[:5]:
            shell.recognise(command.argv)
            script.fate(command)
        makefile = Makefile("Makefile", lambda path, text=text: f"A = $(A) {text}\n{text}\na:\n\t$(A)")
        makefile.recipes("a")
