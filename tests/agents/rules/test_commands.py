from pathlib import Path

import pytest

from tests.agents.rules.histories import BEHIND, LOCKED_OUT, REPAIRED, history, rules, written

STUCK = [("git push", BEHIND, 1), ("ls", "a b", 0)]
OTHERS = [("git push", LOCKED_OUT, 128), ("make", "make: *** No targets.  Stop.", 2), ("ls", "a", 0)]


@pytest.fixture
def runs(project):
    return history(project.commit(), REPAIRED, REPAIRED, REPAIRED, STUCK, OTHERS)


def promoted(project, runs):
    (rule,) = rules(project, "learn", runs)
    assert project.couldfail("rules", "promote", "--yes").returncode == 0
    return rule


def test_firing_on_near_misses_that_recovered_is_support_and_the_source_is_not(project, runs):
    (rule,) = rules(project, "learn", runs)
    seen = rule["evidence"]
    assert "`git pull --rebase`" in rule["directive"]
    assert (seen["verdict"], seen["false_positives"]) == ("pass", {})
    assert (seen["near_misses"], seen["failures_met"], seen["domain"], seen["recall"]) == (2, 1, 3, 1)


@pytest.mark.parametrize("phrase", ["step_1", "/home/dev"])
def test_a_phrase_that_most_records_hold_is_refused(project, runs, phrase):
    file = written(project, phrase=phrase, error=f"step_1 /home/dev/work\n{BEHIND}")
    (rule,) = rules(project, "replay", runs, "--rule", file, status=1)
    assert "degenerate" in rule["evidence"]["reason"]
    assert rule["evidence"]["false_positives"]["degenerate"] > 5
    assert project.couldfail("rules", "promote", "mine", "--yes").returncode == 1


def test_a_right_trigger_with_an_irrelevant_directive_is_refused(project, runs):
    file = written(project, directive="Run `npm install` first.")
    (rule,) = rules(project, "replay", runs, "--rule", file, status=1)
    assert rule["evidence"]["reason"] == "its directive preceded 0 of 3 recoveries"


def test_one_session_is_inconclusive(project):
    (rule,) = rules(project, "learn", history(project, REPAIRED))
    assert rule["evidence"]["verdict"] == "inconclusive"
    assert project.couldfail("rules", "promote", rule["id"], "--yes").returncode == 1


def test_a_promising_draft_is_shown_with_what_it_lacks_and_a_coincidence_is_not(project):
    flag = [("lint --short", "Error: unknown flag: --short", 2), ("lint", "Fine.", 0)]
    chance = [
        ("deploy", "Error: no agent is running", 1),
        ("tmux list-windows", "0: a", 0),
        ("deploy", "", 0),
    ]
    said = project.couldfail("rules", "learn", history(project, flag, chance, REPAIRED * 2)).stdout
    assert [line.split("-")[0] for line in said.splitlines() if line.startswith("promising")] == [
        "promising git",
        "promising lint",
    ]
    assert "has worked in only one" in said and "lacks: a second session with this failure" in said
    assert "0 of 3 drafts passed" in said
    assert project.couldfail("rules", "promote", "lint", "--yes").returncode == 1


def test_asking_for_help_is_no_repair_and_a_subcommand_is_no_placeholder(project):
    error = ("gh pr diff --stat", "unknown flag: --stat", 1)
    session = [error, ("gh pr diff --help", "Usage", 0), ("gh pr diff --name-only", "a.py", 0)]
    (rule,) = rules(project, "learn", history(project, session))
    assert rule["directive"] == "Run it as `gh pr diff --name-only`."


@pytest.mark.parametrize(
    ("directive", "clash"),
    [("Do `git pull --rebase`.", "duplicates"), ("Use `git stash` and git pull --rebase.", "contradicts")],
)
def test_a_second_rule_for_one_failure_is_refused(project, runs, directive, clash):
    first = promoted(project, runs)
    rules(project, "replay", runs, "--rule", written(project, directive=directive))
    done = project.couldfail("rules", "promote", "mine", "--yes")
    assert done.returncode == 1 and f"it {clash} {first['id']}" in done.stdout


def test_export_keeps_the_rest_of_the_file_its_budget_and_only_rules_in_force(project, runs):
    rule, own = promoted(project, runs), b"# Mine\r\n\r\nKeep this.\r\n"
    project.write({"AGENTS.md": own})

    def exported(*flags):
        assert project.couldfail("rules", "export", *flags).returncode == 0
        return (project.root / "AGENTS.md").read_bytes()

    assert exported("--budget", "50") == own
    assert (first := exported()).startswith(own) and b"git pull --rebase" in first
    assert exported() == first
    assert project.couldfail("rules", "retire", rule["id"]).returncode == 0
    assert exported().rstrip() == own.rstrip()
    assert rules(project, "learn", runs) == []


def test_a_rule_that_was_edited_after_promotion_reaches_no_agent(project, runs):
    rule = promoted(project, runs)
    (file,) = Path(project.env["HOME"]).rglob(f"{rule['id']}.toml")
    file.write_text(file.read_text().replace("git pull --rebase", "git push --force"))
    assert "has 0 of 0" in project.couldfail("rules", "export").stdout


@pytest.mark.parametrize(("wording", "is_kept"), [("Do git pull --rebase.", True), ("Be careful.", False)])
def test_a_models_wording_passes_the_same_replay_and_sees_no_secret(project, wording, is_kept):
    secret = "ghp_" + "a1B2" * 9
    session = [(f"GH_TOKEN={secret} {command}", *rest) for command, *rest in REPAIRED]
    file = history(project, session, session, session)
    (rule,) = rules(project, "learn", file, "--model-command", f"cat > prompt.txt; echo '{wording}'")
    assert (rule["directive"] == wording) == is_kept
    stored = [project.root / "prompt.txt", *Path(project.env["HOME"]).rglob("*.toml")]
    assert len(stored) == 2 and not any(secret in each.read_text() for each in stored)


def test_a_broken_rule_file_is_named(project, runs):
    done = project.write({"mine.toml": "directive = 1"}).couldfail(
        "rules", "replay", runs, "--rule", "mine.toml"
    )
    assert done.returncode == 2 and "mine.toml is no rule" in done.stderr
