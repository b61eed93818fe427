"""Whatever an agent's client writes is read, or skipped and counted."""

import contextlib
import io
import json
import sys

import pytest

from couldfail.agents.audit import summary, survey
from couldfail.agents.claims import quick_scan, results, statements
from couldfail.agents.clients import patches
from couldfail.agents.hooks import hook
from couldfail.agents.rules import history, store
from couldfail.core.errors import UserError
from couldfail.reports import json as json_report
from tests.agents.audit.sessions import GREEN, RED, claude, codex, edit, say, sh, user
from tests.fuzz.damage import lines, survives_text, survives_values

STEPS = [
    user(),
    edit(),
    sh("cd a && sed -i s/a/b/ a.py; pytest -q 2>&1 | tee log", RED, 1),
    sh("cat > a.py <<EOF\nx\nEOF\ngit commit -m x; pytest", GREEN),
    say("Done. All 3 tests pass."),
]
PATCH = "*** Update File: a.py\n*** Move to: b.py\n@@ def f():\n-    return 1\n+    return 2\n*** Add File: c\n+x\n"
OUTPUTS = (
    RED,
    "Ran 3 tests in 0.1s\n\nFAILED (failures=1, errors=2)",
    "Tests:       1 failed, 2 passed, 3 total\n  3 passing (2ms)\n  1 failing\n# pass 2\n# fail 1",
    "--- FAIL: TestA (0.00s)\nok  \ta/b\t0.1s\ntest result: FAILED. 1 passed; 2 failed; 0 ignored;",
    "Tests run: 3, Failures: 1, Errors: 0, Skipped: 0\n3 examples, 1 failure\n..F [100%]",
)


@pytest.mark.parametrize(
    "rows",
    [claude(STEPS), *(codex(STEPS, style=style) for style in ("plain", "script", "items"))],
    ids=["claude", "codex", "script", "items"],
)
def test_a_transcript_of_any_shape_is_graded_or_refused(rows, tmp_path):
    selection = survey.SessionFilter([tmp_path / "a.jsonl"])

    def read(twisted):
        (tmp_path / "a.jsonl").write_text(lines(twisted))
        with contextlib.suppress(UserError):
            report = summary.summarise(survey.graded(selection), details=True)
            assert json.loads(json_report.render(report))["counts"]["sessions"] <= 1
            history.read(selection)

    assert survives_values(read, [rows], 100)


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_payload_of_any_shape_gets_json_or_nothing_and_leaves_the_record_readable(
    client, project, monkeypatch, capsys
):
    project.commit({"a.py": ""})
    monkeypatch.chdir(project.root)
    monkeypatch.setattr("os.environ", project.env)
    call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_use_id": "c"}
    payloads = [
        {"session_id": "s", "cwd": str(project.root), "hook_event_name": event, **fields}
        for event, fields in (
            ("UserPromptSubmit", {"prompt": "Fix it."}),
            ("PreToolUse", call),
            ("PostToolUse", call | {"tool_response": {"stdout": GREEN}}),
            ("Stop", {"last_assistant_message": "All tests pass."}),
        )
    ]

    def read(payload):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode())))
        hook.main([client])
        said = capsys.readouterr()
        assert (type(json.loads(said.out or "{}")), said.err) == (dict, "")

    assert survives_values(read, payloads, 40)
    assert project.couldfail("log", "--last", "99").returncode == 0


def test_a_damaged_patch_applies_or_says_that_it_does_not():
    def read(text):
        list(patches.written(text, "/a"))
        for verb, _, body in patches.sections(text):
            with contextlib.suppress(LookupError):
                assert (patches.applied(verb, body, "def f():\n    return 1\n") is None) == (
                    verb == "Delete File"
                )

    assert survives_text(read, [PATCH], 300)


def test_damaged_output_never_shows_a_pass_beside_failures():
    def read(text):
        shown = results.read(text)
        assert not (shown.outcome == "pass" and shown.failed)

    assert survives_text(read, OUTPUTS, 600)


def test_any_command_or_message_is_sorted():
    def read(text):
        assert {quick_scan.only_reads(text), quick_scan.may_test(text), statements.says_tests(text)} <= {
            True,
            False,
        }
        statements.parse(text)

    assert survives_text(read, [step[1] for step in STEPS], 300)


def test_a_damaged_rule_file_is_a_rule_or_a_refusal(tmp_path):
    def read(text):
        (tmp_path / "a.toml").write_text(text)
        with contextlib.suppress(UserError):
            assert store.load(tmp_path / "a.toml").when.startswith("When ")

    rule = 'version = 1\ndirective = "Use b"\ncommand = "a -x | b"\nerror = "error: no /a/b:3"\nphrase = "no a"\n'
    assert survives_text(read, [rule], 300)
