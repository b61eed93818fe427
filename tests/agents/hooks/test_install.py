"""Installing, uninstalling and the doctor, in a throwaway home."""

import json
from pathlib import Path

import pytest
import yaml

from couldfail.agents.clients import settings
from couldfail.core import config, own_files
from couldfail.core.errors import UserError
from tests.agents.hooks.agents import install

CLAUDE, CODEX = ".claude/settings.local.json", ".codex/hooks.json"
THEIRS = {
    "env": {"A": "é"},
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]},
    "permissions": {"deny": []},
}


@pytest.mark.parametrize(("client", "file"), [("claude", CLAUDE), ("codex", CODEX)])
def test_install_merges_is_idempotent_and_is_undone_to_the_byte(calc, client, file):
    text = json.dumps(THEIRS, indent=4) + "\n"
    calc.write({file: text.encode()})
    install(calc, client, "--freeze")
    installed = (calc.root / file).read_bytes()
    assert installed.count(b"couldfail hook") == len(settings.for_client(client).EVENTS)
    assert b"say done" in installed
    assert "Already installed" in install(calc, client).stdout
    assert (calc.root / file).read_bytes() == installed
    assert calc.couldfail("uninstall", client).returncode == 0
    assert (calc.root / file).read_bytes() == text.encode()


def test_uninstall_leaves_nothing_that_install_made_and_all_that_the_user_added(calc):
    calc.commit(
        {"tests/data/a.json": "1", ".codex/config.toml": "# mine\nmodel = 'x'\n\n[tui]\ntheme = 'dark'\n"}
    )
    for client in ("claude", "codex"):
        install(calc, client, "--freeze", "--sandbox", "--protect", "*.lock")
    assert 'default_permissions = "couldfail"' in (calc.root / ".codex/config.toml").read_text()
    calc.edit(CLAUDE, '"deny": [', '"deny": ["Bash(rm *)",')
    assert calc.couldfail("uninstall").returncode == 0
    assert json.loads((calc.root / CLAUDE).read_text()) == {"permissions": {"deny": ["Bash(rm *)"]}}
    assert calc.git("status", "--short") == "?? .claude/"


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"hooks": []}', '{"a": 1, "a": 2}', "// mine\n{}"])
def test_a_settings_file_that_cannot_be_read_is_left_alone(calc, text):
    done = calc.write({CLAUDE: text}).couldfail("install", "claude", "--yes")
    assert done.returncode == 2
    assert "left alone" in done.stderr
    assert (calc.root / CLAUDE).read_text() == text


def test_install_shows_what_it_will_write_and_asks(calc):
    done = calc.couldfail("install", "claude", input="n\n")
    assert "couldfail hook claude" in done.stdout
    assert (done.returncode, calc.git("status", "--short")) == (2, "")
    assert calc.couldfail("install", "claude", input="y\n").returncode == 0
    assert (calc.root / CLAUDE).exists()


def test_user_settings_are_written_through_a_link(calc, tmp_path):
    (real := tmp_path / "dotfiles.json").write_text("{}")
    (link := Path(calc.env["HOME"], ".claude", "settings.json")).parent.mkdir()
    link.symlink_to(real)
    install(calc, "claude", "--user")
    assert link.is_symlink()
    assert "couldfail hook" in real.read_text()
    calc.couldfail("uninstall", "--user")
    assert real.read_text() == "{}"


@pytest.mark.parametrize(
    ("client", "variable", "file"),
    [
        ("copilot", None, ".copilot/settings.json"),
        ("copilot", "COPILOT_HOME", "moved/settings.json"),
        ("gemini", None, ".gemini/settings.json"),
        ("gemini", "GEMINI_CLI_HOME", "moved/.gemini/settings.json"),
        ("opencode", None, ".config/opencode/opencode.json"),
        ("opencode", "XDG_CONFIG_HOME", "moved/opencode/opencode.json"),
        ("cursor", None, ".cursor/hooks.json"),
    ],
)
def test_a_users_install_works_leaves_the_project_alone_and_is_undone(calc, client, variable, file):
    home = Path(calc.env["HOME"])
    calc.env |= {variable: str(home / "moved")} if variable else {}
    install(calc, client, "--user", "--freeze", "--skill")
    written = [home / file, home / ".agents/skills/couldfail/SKILL.md"]
    assert all("couldfail" in each.read_text() for each in written)
    assert calc.git("status", "--short") == ""
    done = calc.couldfail("doctor")
    assert (done.returncode, "the installed command runs" in done.stdout) == (0, True)
    assert calc.couldfail("uninstall", client, "--user").returncode == 0
    assert not any(each.exists() for each in written)


def test_doctor_runs_the_hook_and_lists_the_layers(calc):
    assert calc.couldfail("doctor").returncode == 1
    install(calc, "claude", "--freeze", "--settle")
    done = calc.couldfail("doctor", "--format", "json")
    statuses = {item["name"]: item["status"] for item in json.loads(done.stdout)["items"]}
    assert done.returncode == 0
    assert (statuses["hook"], statuses["freeze: permission rules"], statuses["freeze: sandbox"]) == (
        "ok",
        "ok",
        "note",
    )
    assert "confinement" in statuses
    calc.write({".claude/settings.json": '{"disableAllHooks": true}'})
    done = calc.couldfail("doctor")
    assert done.returncode == 1
    assert "disableAllHooks" in done.stdout


def test_install_takes_up_the_teams_policy_and_keeps_a_developers_own_choice(calc):
    table = '[live]\nmode = "enforce"\nsettle = true\ntest-command = "pytest -q tests"\n'
    done = calc.commit({"couldfail.toml": table}).couldfail("install", "claude", input="n\n")
    assert ("mode: enforce" in done.stdout, "`pytest -q tests`" in done.stdout) == (True, True)
    install(calc, "claude", "--mode", "warn")
    calc.commit({"couldfail.toml": table + 'require = "proven"\n'}).write({"couldfail.toml": "[live]\n"})
    done = install(calc, "claude")
    assert "mode: warn\nrequire: proven" in done.stdout
    assert "not committed" in done.stderr


@pytest.mark.parametrize(
    ("line", "advice"),
    [('mode = "block"', "use observe, warn, enforce"), ("setle = true", "did you mean 'settle'")],
)
def test_a_mistake_in_the_teams_policy_is_named(line, advice):
    with pytest.raises(UserError, match=advice):
        config.load(lambda name: f"[live]\n{line}".encode(), "")


def test_the_skill_is_no_part_of_a_change_and_goes_with_uninstall_unless_it_was_edited(calc):
    for client in ("claude", "codex"):
        assert "+ the couldfail skill" in install(calc, client, "--skill").stdout
    own, shared = (calc.root / folder / "skills/couldfail/SKILL.md" for folder in (".claude", ".agents"))
    assert yaml.safe_load(own.read_text().split("---\n")[1])["name"] == own.parent.name
    assert own_files.is_output(str(calc.root), ".agents/skills/couldfail/SKILL.md")
    assert "Already installed" in install(calc, "claude").stdout
    shared.write_text("My own words.")
    assert "left alone" in calc.couldfail("uninstall").stderr
    assert (calc.git("status", "--short"), shared.read_text()) == ("?? .agents/", "My own words.")


def test_the_plugin_hooks_the_same_events_as_install():
    hooks = json.loads((Path(__file__).parents[3] / "plugin/hooks/hooks.json").read_text())["hooks"]
    assert {event: groups[0].get("matcher") for event, groups in hooks.items()} == settings.for_client(
        "claude"
    ).EVENTS
