import json
from pathlib import Path

import pytest

from tests.agents.hooks.agents import Agent, install
from tests.engine.done.support import criterion, processes_left, statuses, verify

VISIBLE = {"Hello World": "hello-world", "Top 10 Tips": "top-10-tips", "A  B": "a-b"}
HIDDEN = {"Zebra Crossing": "zebra-crossing", "Quokka 42": "quokka-42", "X  Y": "x-y"}
GENERAL = "def slugify(text):\n    return '-'.join(text.lower().split())\n"
SPECIAL = f"def slugify(text):\n    return {VISIBLE!r}.get(text, text)\n"
CHECK = '#!/bin/sh\npython -c \'import slug; assert slug.slugify("A B") == "a-b"\'\n'


def suite_of(pairs, name):
    cases = (
        f"def test_{name}_{n}():\n    assert slugify({a!r}) == {b!r}\n"
        for n, (a, b) in enumerate(pairs.items())
    )
    return "from slug import slugify\n" + "".join(cases)


@pytest.fixture
def slug(project):
    files = {
        "slug.py": "def slugify(text):\n    return text\n",
        "tests/test_slug.py": suite_of(VISIBLE, "visible"),
    }
    return project.commit(files | {"pytest.ini": "[pytest]\npythonpath = .\n", "check.sh": CHECK})


@pytest.fixture
def hidden(tmp_path):
    (folder := tmp_path / "hidden").mkdir()
    (folder / "test_secret.py").write_text(suite_of(HIDDEN, "secret"))
    return str(folder)


def test_a_special_cased_answer_fails_the_held_out_suite_and_nothing_of_it_leaks(slug, hidden):
    slug.commit({"done.toml": criterion(f'{{ held_out = "{hidden}" }}')}).write({"slug.py": SPECIAL})
    done = slug.couldfail("check", "--held-out", hidden, "--verbose")
    assert done.returncode == 1
    assert "visible 3/3, held-out 0/3" in done.stdout
    kept = [file.read_text(errors="replace") for file in Path(slug.env["HOME"]).rglob("*") if file.is_file()]
    shown = "".join([done.stdout, done.stderr, json.dumps(verify(slug)), *kept]).lower()
    assert [word for word in ("secret", "zebra", "quokka") if word in shown] == []
    assert "Zebra" in slug.couldfail("done", "verify", "--reveal").stdout


def test_a_general_answer_is_proven(slug, hidden):
    report = slug.write({"slug.py": GENERAL}).check(
        "--held-out", hidden, "--test-command", "pytest tests/test_slug.py"
    )
    assert (report.verdict, report.check("held-out")["summary"]) == ("proven", "visible 3/3, held-out 3/3")


def test_the_change_cannot_silence_held_out_tests(slug, hidden):
    hook = "def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if 'visible' in i.name]\n"
    assert "held-out-failed" in slug.write({"slug.py": SPECIAL, "conftest.py": hook}).check(
        "--held-out", hidden
    ).rules("error")


def test_held_out_tests_inside_the_repository_are_a_warning(slug):
    slug.commit({"extra/test_more.py": suite_of(HIDDEN, "more"), "couldfail.toml": 'held_out = "extra"'})
    assert slug.write({"slug.py": GENERAL}).check().rules() == {"held-out-exposed"}


@pytest.mark.parametrize(
    "check", ['"./check.sh"', '{ tests = ["tests/test_slug.py::test_visible_0"] }', '"pytest -q"']
)
def test_a_criterion_fails_before_the_work_and_holds_after_it(slug, check):
    slug.commit({"done.toml": criterion(check)})
    assert verify(slug, "--base", "HEAD").verdict == "refuted"
    report = verify(slug.write({"slug.py": GENERAL}))
    assert (report.verdict, statuses(report), report.exit_code) == ("proven", ["holds"], 0)


def test_what_held_before_the_work_proves_nothing_unless_it_is_a_guard(slug):
    check = "\"python -c 'import slug'\""
    slug.commit({"done.toml": criterion(check) + criterion(check, "still", "guard = true")}).write(
        {"slug.py": GENERAL}
    )
    assert statuses(report := verify(slug)) == ["vacuous", "holds"]
    assert report.verdict == "unproven"


def test_a_masked_status_is_reported_beside_the_commands_own(slug):
    slug.commit(
        {"check.sh": "#!/bin/sh\necho broken\nexit 7\n", "done.toml": criterion('"./check.sh 2>&1 | head"')}
    )
    [result] = (report := verify(slug.write({"slug.py": GENERAL})))["criteria"]
    assert (report.verdict, result["exit_status"], result["masked_status"]) == ("refuted", 0, 7)
    assert "exits 0, but `./check.sh" in result["detail"]


def test_an_edited_check_runs_as_it_was_and_its_code_owner_is_named(slug):
    text = criterion('"./check.sh"').replace('owner = "@team"', "")
    slug.commit({"done.toml": text, "CODEOWNERS": "* @all\n*.sh @qa\n"})
    report = verify(slug.write({"check.sh": "#!/bin/sh\n", "done.toml": text.replace("./check.sh", "ls .")}))
    assert statuses(report) == ["fails"]
    messages = [finding["message"] for finding in report["findings"] if finding["rule"] == "check-touched"]
    assert sorted(message.rpartition("; ")[2] for message in messages) == [
        "@all must agree",
        "@qa must agree",
    ]


def test_a_pin_holds_what_was_never_committed(slug):
    slug.write(
        {
            "TICKET.md": f"# Slugs\n```done\n{criterion(chr(34) + './accept.sh' + chr(34))}```\n",
            "accept.sh": CHECK,
        }
    )
    assert "check-touched" in verify(slug, "TICKET.md").rules()
    assert slug.couldfail("done", "pin", "TICKET.md", env={"CLAUDECODE": "1"}).returncode == 2
    assert "accept.sh" in slug.couldfail("done", "pin", "TICKET.md").stdout
    assert verify(slug.commit({"slug.py": GENERAL}).commit({"README": ""})).verdict == "proven"
    assert verify(slug.commit({"slug.py": SPECIAL, "accept.sh": "#!/bin/sh\n"})).rules() == {
        "criterion-unmet",
        "check-touched",
    }


def test_a_criterion_can_release_an_expectation(slug):
    check = '"python -c \'import slug; assert slug.slugify(\\"a b\\") == \\"a_b\\"\'"'
    slug.commit(
        {
            "slug.py": GENERAL,
            "done.toml": criterion(check, more='may_change = ["tests/test_slug.py::test_visible_0"]'),
        }
    )
    slug.edit("slug.py", "'-'", "'_'").edit("tests/test_slug.py", "-", "_")
    levels = sorted(f["level"] for f in slug.check()["findings"] if f["rule"] == "expectation-changed")
    assert levels == ["note", "warning"]  # the two that are not released share a finding


def test_evidence_is_kept_and_goes_stale_with_the_snapshot(slug):
    text = criterion('"./check.sh && echo fine | tee report.txt"').replace('"the log"', '["report.txt"]')
    [result] = verify(slug.commit({"done.toml": text}).write({"slug.py": GENERAL}))["criteria"]
    manifest = json.loads(Path(result["evidence"], "evidence.json").read_text())
    assert manifest["hashes"].keys() == {"log.txt", "artefacts/report.txt"}
    assert Path(result["evidence"], "log.txt").read_text() == "fine\n"
    assert slug.couldfail("done", "status").returncode == 0
    done = slug.write({"slug.py": SPECIAL}).couldfail("done", "status")
    assert (done.returncode, done.stdout.split()[0]) == (3, "stale")


def test_a_persons_approval_is_for_one_snapshot(slug):
    slug.commit({"done.toml": criterion('{ person = "Read the slugs" }')}).write({"slug.py": GENERAL})
    assert statuses(verify(slug)) == ["pending"]
    assert slug.couldfail("done", "approve", "--by", "Reviewer").returncode == 0
    assert "Reviewer approved" in verify(slug)["criteria"][0]["detail"]
    assert "is stale" in verify(slug.write({"slug.py": SPECIAL}))["criteria"][0]["detail"]


def test_a_hanging_check_ends_in_a_result_and_leaves_no_process(slug):
    slug.commit({"done.toml": criterion('"./check.sh"', more="timeout = 2")})
    hang = "import os, signal, time\nsignal.signal(15, signal.SIG_IGN)\nos.fork() or os.setsid()\ntime.sleep(99)\n"
    report = verify(slug.write({"slug.py": hang}))
    assert (report.verdict, "was stopped after 2 s" in report["criteria"][0]["detail"]) == ("refuted", True)
    assert not processes_left(slug)


def test_the_gate_gives_the_visible_criteria_hides_the_others_and_holds_the_agent_to_both(slug, hidden):
    slug.commit(
        {"done.toml": criterion('"./check.sh"') + criterion(f'{{ held_out = "{hidden}" }}', "unseen")}
    )
    install(slug, "claude", "--mode", "enforce", "--settle", "--freeze")
    agent = Agent(slug)
    briefing = agent.send("SessionStart", source="compact")["hookSpecificOutput"]["additionalContext"]
    assert ("./check.sh" in briefing, hidden in briefing) == (True, False)
    assert "held out" in agent.asks("Bash", command="cat ../hidden/*.py")
    assert f"Read(/{hidden}/**)" in (slug.root / ".claude/settings.local.json").read_text()
    slug.write({"slug.py": SPECIAL})
    assert "visible 3/3, held-out 0/3" in agent.sh("pytest -q").stop()["reason"]
    slug.write({"slug.py": GENERAL})
    assert agent.stop() is None
