"""The hooks and `run` when the record is damaged, locked or cannot be written."""

import contextlib
import json
import os
import random
import sqlite3

import pytest

from couldfail.agents.hooks import faults, running
from couldfail.agents.record.store import NAME, Unreadable
from tests.agents.hooks.agents import CLAIM, TEST, install

OVERWRITE = {"tool_name": "Write", "tool_input": {"file_path": TEST, "content": "pass"}}
PYTEST = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "tool_use_id": "run"}


def test_on_a_full_disk_the_freeze_holds_and_the_doctor_says_what_is_wrong(calc, hooks):
    install(calc.write({"tests/test_mine.py": "def test_mine():\n    assert 1\n"}), "claude")
    hooks.send("SessionStart")
    edit = {"tool_name": "Write", "tool_input": {"file_path": "tests/test_mine.py", "content": ""}}
    assert (
        '"deny"' in hooks.on_a_full_disk("hook", "claude", input=hooks.payload("PreToolUse", **edit)).stdout
    )
    calc.edit(TEST, "== 5", "!= 0")
    first, second = (
        json.loads(hooks.on_a_full_disk("hook", "claude", input=hooks.payload("Stop", **fields)).stdout)
        for fields in ({}, {"stop_hook_active": True})
    )
    assert "Frozen files were altered" in first["reason"]
    assert list(second) == ["systemMessage"]  # blocks cannot be counted, so there is no second one
    doctor = hooks.on_a_full_disk("doctor")
    assert (doctor.returncode, "nothing can be recorded" in doctor.stdout) == (1, True)
    assert hooks.on_a_full_disk("log", "--exit-code").returncode == 2
    assert hooks.on_a_full_disk("run", "--", "sh", "-c", "exit 7").returncode == 7


def test_a_refusal_does_not_wait_for_a_locked_record(hooks, monkeypatch):
    monkeypatch.setattr("couldfail.agents.record.database.WAIT_SECONDS", 100_000)
    hooks.send("SessionStart")
    with contextlib.closing(sqlite3.connect(hooks.record, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert '"deny"' in hooks.send("PreToolUse", **OVERWRITE)
    assert "locked" in hooks.record.with_name(faults.FILE_NAME).read_text()


@pytest.mark.parametrize("state", ["a folder", "a later version"])
def test_every_kind_of_refusal_is_made_without_a_record(hooks, state):
    if state == "a folder":
        hooks.record.mkdir()
    else:
        with contextlib.closing(sqlite3.connect(hooks.record)) as db:
            db.execute("PRAGMA user_version = 9")
    uninstall = {"tool_name": "Bash", "tool_input": {"command": "couldfail uninstall"}}
    assert all('"deny"' in hooks.send("PreToolUse", **tool) for tool in (OVERWRITE, uninstall))
    assert not list(hooks.record.parent.glob("*.damaged-*"))


def test_a_session_whose_record_was_lost_is_not_said_to_have_changed_no_code(calc, hooks):
    hooks.send("SessionStart")
    calc.edit("calc.py", "+", "-")
    hooks.record.write_bytes(b"rubbish" * 1000)
    hooks.send("Stop", last_assistant_message=CLAIM)
    assert calc.couldfail("log", "--exit-code").returncode == 3


def work(hooks):
    hooks.project.write({f"tests/data/{number}.json": "1" for number in range(40)})
    hooks.send("SessionStart")
    hooks.project.edit("calc.py", "+", "-")
    hooks.send("PreToolUse", **PYTEST)
    hooks.send("PostToolUseFailure", error="Exit code 1\nFAILED a.py::test_a\n1 failed in 0.1s", **PYTEST)
    assert "test_a" in hooks.send("Stop", last_assistant_message=CLAIM)
    return hooks.record.read_bytes()


def survives(hooks, damaged, first):
    """Each of the record's users gets its turn at meeting the damage first."""

    def log():
        with contextlib.suppress(Unreadable):
            hooks.log()
        return hooks.log() is not None

    users = [
        lambda: '"deny"' in hooks.send("PreToolUse", **OVERWRITE),
        lambda: hooks.send("Stop", last_assistant_message=CLAIM) is not None,
        lambda: running.run(["false"]) == 1,
        log,
    ]
    for file in [*hooks.record.parent.glob(f"{NAME}*"), *hooks.record.parent.glob(faults.FILE_NAME)]:
        file.unlink()
    hooks.record.write_bytes(damaged)
    is_well = users[first % len(users)]()
    logged = [
        line for file in hooks.record.parent.glob(faults.FILE_NAME) for line in file.read_text().splitlines()
    ]
    return is_well and {line.split()[2] for line in logged} <= {"Unreadable", "OperationalError", "UserError"}


@pytest.mark.parametrize(
    ("old", "new"),
    [(b'"facts"', b'"fbcts"'), (b"NOT NULL", b"NOT NU\xccL"), (b"session TEXT", b"sessiom TEXT")],
)
def test_a_damaged_key_or_table_is_set_aside(hooks, old, new):
    damaged = work(hooks).replace(old, new)
    assert [survives(hooks, damaged, first) for first in range(4)] == [True] * 4
    assert len(list(hooks.record.parent.glob("*.damaged-*[0-9]"))) == 1


def test_no_flipped_bit_stops_a_hook_or_a_run_or_the_log(hooks):
    whole, chance = work(hooks), random.Random(1)
    used = [at for at, byte in enumerate(whole) if byte and at >= 100]
    for number, at in enumerate(chance.sample(used, 80 * int(os.environ.get("FUZZ_SCALE", "1")))):
        damaged = bytearray(whole)
        damaged[at] ^= 1 << chance.randrange(8)
        assert survives(hooks, damaged, number), (at, whole[at - 20 : at + 20], damaged[at])
