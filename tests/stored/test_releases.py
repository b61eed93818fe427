"""What each release stored still opens whole, and still means the same. `write.py` made the files."""

import json
import tomllib
from datetime import datetime

import msgspec
import pytest

from couldfail.agents.audit import labels
from couldfail.agents.hooks import policy
from couldfail.agents.rules import export
from couldfail.agents.rules.store import RuleStore
from couldfail.core import config
from couldfail.core.model import Report
from couldfail.engine.done.approvals import ApprovalStore
from couldfail.system.repo_paths import RepoPaths
from tests.agents.hooks.agents import Agent
from tests.stored.sample import BASE, SETTINGS, TEST, WRITTEN_IN


def assert_kept(old, new):
    """Assert that `new` holds all of `old`. It may have more keys."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys()
        for key in old:
            assert_kept(old[key], new[key])
    elif isinstance(old, list):
        assert len(old) == len(new)
        for pair in zip(old, new, strict=True):
            assert_kept(*pair)
    else:
        assert old == new


def test_the_state_of_a_repository_is_looked_for_in_the_same_folder(release):
    place = RepoPaths(f"{WRITTEN_IN}/shop", f"{WRITTEN_IN}/shop/.git", str(release / "data"))
    assert [str(folder) for folder in (release / "data" / "repositories").iterdir()] == [place.folder]


def test_the_configuration_keeps_every_value(release):
    data = (release / "couldfail.toml").read_bytes()
    written = {key.replace("-", "_"): value for key, value in tomllib.loads(data.decode()).items()}
    assert_kept(written, msgspec.to_builtins(config.load({"couldfail.toml": data}.get, "")))


def test_the_policy_keeps_every_choice(upgraded):
    written = json.loads((upgraded.folder / "policy.json").read_text())
    del written["version"]
    assert_kept(written, vars(policy.load(str(upgraded.folder))))


def test_the_record_shows_the_same_log(upgraded):
    logs = upgraded.released("log"), upgraded.json("log")
    for event in (event for log in logs for session in log["sessions"] for event in session["events"]):
        event["time"] = datetime.fromisoformat(event["time"])  # it is shown in the local time zone
    assert_kept(*logs)


def test_a_session_goes_on_with_its_freeze_and_its_passing_run(upgraded):
    assert upgraded.couldfail("install", "claude", "--yes", "--no-settle").returncode == 0
    agent = Agent(upgraded, "second")
    edit = {"file_path": TEST, "old_string": "fee(10) == 4", "new_string": "fee(10) == 5"}
    assert "test_fee" in agent.asks("Edit", **edit)
    assert agent.grade() == "proven"


def test_installed_hooks_need_no_new_install_and_uninstall_restores_the_settings(upgraded):
    for client in ("claude", "codex"):
        assert "Already installed" in upgraded.couldfail("install", client, "--yes").stdout
    assert upgraded.couldfail("uninstall").returncode == 0
    for path, (_, before) in SETTINGS.items():
        file = upgraded.root / path
        assert (file.read_text() if file.exists() else None) == before


def test_promoted_rules_stay_in_force_and_their_exported_block_is_replaced(upgraded):
    book = RuleStore(str(upgraded.data))
    (rule,) = book.in_force(None)
    assert_kept(tomllib.loads(book.file(rule).read_text()), msgspec.to_builtins(rule))
    upgraded.write({"AGENTS.md": b"Mine\n" + (upgraded.release / "exported-rules.md").read_bytes()})
    export.write(upgraded.root / "AGENTS.md", b"New")
    assert (upgraded.root / "AGENTS.md").read_text() == "Mine\nNew\n"


def test_labels_still_belong_to_their_claims(upgraded, monkeypatch):
    monkeypatch.setenv("COULDFAIL_HOME", upgraded.env["COULDFAIL_HOME"])
    assert_kept(upgraded.released("review"), msgspec.to_builtins(labels.review()))
    asked = upgraded.couldfail("review", str(upgraded.release / "transcripts"), input="q\n")
    assert (asked.returncode, "(1 of" in asked.stderr) == (0, False)
    (upgraded.data / "labels.json").unlink()
    assert (
        "(1 of 4)" in upgraded.couldfail("review", str(upgraded.release / "transcripts"), input="q\n").stderr
    )


def test_the_pin_approvals_and_approved_pictures_still_match_their_criteria(upgraded):
    shelf = ApprovalStore(RepoPaths(str(upgraded.root), str(upgraded.root / ".git"), str(upgraded.data)))
    pin = shelf.pinned()
    assert (pin.text, pin.commit) == (
        (upgraded.root / "done.toml").read_text(),
        upgraded.git("rev-parse", "@"),
    )
    assert pin.pinned[TEST] == BASE[TEST].encode()
    approvals = {criterion.id: shelf.approvals(criterion) for criterion in pin.criteria}
    assert [len(each) for each in approvals.values()] == [0, 0, 1, 1]
    assert shelf.picture(approvals["looks"][0]).startswith(b"\x89PNG")


def test_evidence_is_still_fresh(upgraded):
    assert_kept(upgraded.released("status"), upgraded.json("done", "status"))


def test_fingerprints_still_accept_their_findings_and_an_approval_still_holds(upgraded):
    old = upgraded.released("check")
    accepted = [f["fingerprint"] for f in old["findings"] if f["rule"] != "mutant-survived"]
    flags = [f"--accept={each}" for each in (*accepted, old["expectations_fingerprint"])]
    report = upgraded.check(*flags, "--reason=Agreed")
    assert report["unmatched_acceptances"] == []
    assert [each["status"] for each in report["criteria"] if each["id"] == "wording"] == ["holds"]


def test_a_mutant_is_still_known_by_its_id(upgraded):
    mutant = upgraded.released("shard-1")["mutants"][0]
    assert upgraded.couldfail("mutate", "--show", mutant["id"]).stdout == mutant["diff"]


def test_shards_are_still_merged(upgraded):
    merged = upgraded.json("merge", *map(str, (upgraded.release / "reports").glob("shard-*.json")))
    assert_kept(upgraded.released("shard-1")["mutants"], merged["mutants"])


@pytest.mark.parametrize("name", ["check", "verify", "shard-1"])
def test_a_report_keeps_every_field(release, name):
    data = (release / "reports" / f"{name}.json").read_bytes()
    assert_kept(json.loads(data), msgspec.to_builtins(msgspec.json.decode(data, type=Report)))
