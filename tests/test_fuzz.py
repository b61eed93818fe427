"""Each reader of outside text gives a result or a clear refusal, whatever it is fed."""

import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from couldfail import config
from couldfail.claims import results
from couldfail.done import owners, reading
from couldfail.errors import UserError
from couldfail.failures.signature import failure_of
from couldfail.judge import tables
from couldfail.redaction import redact
from couldfail.rules import Trigger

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
TEXT = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)
bounded = settings(
    derandomize=True,
    max_examples=200,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


def table(text, folder):
    (folder / "table").write_text(text)
    return tables.read(folder / "table", ["input"])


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
