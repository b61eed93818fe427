"""Each reader of outside text gives a result or a clear refusal, whatever it is fed."""

import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from couldfail.agents.claims import results
from couldfail.agents.rules.failures.signature import failure_of
from couldfail.core import config
from couldfail.core.errors import UserError
from couldfail.core.redaction import redact
from couldfail.engine.done import owners, reading
from couldfail.judge import files
from couldfail.judge import results as evaluations
from couldfail.judge.diagnosis import diagnose
from couldfail.rules import Trigger
from tests.fuzz.damage import survives_text

PIECES = (
    *"\n\n\r\t\0 ,;|\"'`{}[]()=#*/\\@!\x1b\ufeff",
    *("[[criterion]]\n", "claim = ", "check = ", "```done\n", "```\n", "input,reference\n", '{"input": 1}'),
    *(
        "budget = ",
        "[[suite]]\n",
        "1e999",
        "nan",
        "9" * 5000,
        "[" * 2000,
        "error: ",
        " passed",
        "Tests: ",
        "a",
        "é",
    ),
)
DONE = """
version = 1
[[criterion]]
id = "a"
claim = "It adds"
check = "pytest a | b"
failure = "It does not"
timeout = 5
evidence = ["the log", "*.xml"]
[[criterion]]
claim = "It shows"
[criterion.check]
start = "serve {port}"
browser = [{ do = "fill", role = "textbox", name = "Note", value = "Milk" }]
"""
TEXT = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)
bounded = settings(
    derandomize=True,
    max_examples=200,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def table(text, folder):
    (folder / "table").write_text(text)
    return files.read([folder / "table"], ["input"])


@pytest.mark.parametrize(
    "read",
    [
        pytest.param(table, id="table"),
        pytest.param(lambda text, _: config.load(lambda path: text.encode(), "here"), id="configuration"),
        pytest.param(lambda text, _: reading.read("done.toml", text.encode()), id="done"),
        pytest.param(lambda text, _: reading.read("a.md", text.encode()), id="ticket"),
        pytest.param(lambda text, _: owners.of("a/b", lambda path: text.encode()), id="owners"),
        pytest.param(lambda text, _: results.read(text), id="output"),
    ],
)
@pytest.mark.filterwarnings("ignore:Possible nested set")
@bounded
@given(text=TEXT, start=st.sampled_from(["", "a = ", '{"input": ', "[[criterion]]\ncheck = "]))
def test_a_reader_answers_or_refuses(read, tmp_path, start, text):
    with contextlib.suppress(UserError):
        assert read(start + text, tmp_path) is not None


@bounded
@given(TEXT)
def test_a_failure_that_says_anything_matches_itself(text):
    output = f"fatal: cannot open {text}"
    assert failure_of("tool run", output, 1)
    assert Trigger.from_failure("tool run", output, 1).matches("tool run", output, 1)


@bounded
@given(TEXT, TEXT)
def test_a_token_is_redacted_wherever_it_stands(before, after):
    token = "ghp_" + "a1B2" * 9
    assert token not in redact(f"{before} {token} {after}")


def test_a_damaged_definition_of_done_has_criteria_or_problems():
    def read(text):
        definition, problems = reading.read("done.toml", text.encode())
        assert all(problem.line > 0 for problem in problems)
        assert problems or all(criterion.id for criterion in definition.criteria)

    assert survives_text(read, [DONE], 400)


def test_a_damaged_table_gives_results_or_a_refusal(tmp_path):
    def read(text):
        (tmp_path / "table").write_text(text)
        with contextlib.suppress(UserError):
            assert diagnose(evaluations.read([tmp_path / "table"])).verdict

    row = '{"model": "a", "case": 1, "verdict": true, "expected": "fail", "domain": ["b"]}\n'
    assert survives_text(read, [row * 3, 'model,case,verdict\na,"1",pass\nb,1,fail\n'], 300)
