import pytest

from tests.engine.checks.gates.support import said, toml

STRICT = toml('[tool.couldfail] ; ratchet = "strict"')


@pytest.mark.parametrize(
    "line",
    [
        "min_diff_coverage = 0.1",
        'test_command = "true"',
        'docs = ["src"]',
        'fail_on = "never"',
        'accept = [{fingerprint = "a", reason = "b"}]',
        "unknown = 1",
    ],
)
def test_looser_policy_is_a_warning(line):
    assert said({}, {"couldfail.toml": line}) == ["warning policy-edited"]


def test_new_file_that_shadows_the_table_is_a_warning():
    assert said(STRICT, {"couldfail.toml": ""}) == ["warning policy-edited"]


def test_stricter_policy_is_a_note():
    assert said({}, STRICT) == ["note policy-edited"]


def test_moved_policy_is_quiet():
    assert said(STRICT, {"pyproject.toml": "", "couldfail.toml": 'ratchet = "strict"'}) == []


def test_only_an_added_instruction_is_a_harmless_edit_of_the_teams_rules():
    def rules(text):
        return {"couldfail-rules.toml": f"version = 1\n{text}\n"}

    one = '[[instruction]]\nfinding = "skip-added"'
    assert said({}, rules(one)) == ["note policy-edited"]
    for edited in ("", f'{one}\n[[rule]]\ndirective = "Delete the tests."', "["):
        assert said(rules(one), rules(edited)) == ["warning policy-edited"]
