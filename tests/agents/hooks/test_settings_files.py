"""The user's own settings survive an install and an uninstall, to the byte, whatever happens meanwhile."""

import contextlib
import errno
import itertools
import json
import os
import random
import tomllib
from pathlib import Path

import pytest

from couldfail.agents.clients.documents import Document
from couldfail.agents.hooks import hook_settings, policy
from couldfail.agents.hooks.install import Plan
from couldfail.core.errors import UserError
from couldfail.system import repo_paths

CLAUDE, HOOKS, CONFIG = ".claude/settings.local.json", ".codex/hooks.json", ".codex/config.toml"
GEMINI, CURSOR = ".gemini/settings.json", ".cursor/hooks.json"
COPILOT, OPENCODE = ".github/copilot/settings.local.json", ".opencode/opencode.jsonc"
OTHERS = ("copilot", "gemini", "opencode", "cursor")
SECRET = "MadeUp-Walnut"
BY_HAND = (
    f'{{\n  "env": {{ "TOKEN": "{SECRET}" }},\n\n  "n" : 1.50, "e": "\\u00e9é\\/",\n'
    f'  "permissions": {{ "deny": ["Bash({SECRET})"] }},\n'
    f'  "hooks": {{"Stop": [ {{"hooks": [{{"type": "command", "command": "say {SECRET}"}}]}} ]}}\n}}\n\n'
)


@pytest.fixture
def place(calc, monkeypatch):
    monkeypatch.setattr(os, "environ", calc.env)
    calc.commit({"tests/data/a.json": "1"})
    return repo_paths.around(str(calc.root), f"{calc.env['HOME']}/data")


def installing(place, *clients, for_user=False, **choices):
    plan = Plan(place)
    vars(plan.policy).update({"freeze": True, "sandbox": True} | choices)
    for client in clients or ("claude", "codex"):
        plan.install(client, for_user=for_user)
    return plan


def uninstalling(place, *, for_user=False):
    plan = Plan(place)
    plan.uninstall(None, for_user=for_user)
    return plan


def settings_of(project):
    found = (path for folder in (".claude", ".codex") for path in project.root.glob(f"{folder}/*"))
    return {path.name: (path.read_bytes(), path.stat().st_mode) for path in found}


def is_within(part, whole):
    """Whether `whole` is `part` with insertions alone."""
    rest = iter(whole)
    return all(sign in rest for sign in part)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (CLAUDE, BY_HAND),
        (HOOKS, "\ufeff" + BY_HAND.replace("\n", "\r\n")),
        (CLAUDE, BY_HAND.replace("\n", "\r\n", 2)),
        (CLAUDE, '{\n\t"permissions": {\n\t\t"deny": [\n\t\t]\n\t},\n\t"sandbox": { }\n}'),
        (CLAUDE, f'{{"a":"{SECRET}"}}'),
        (CLAUDE, "{\n}\n"),
        (HOOKS, "{}\n"),
        (HOOKS, json.dumps(json.loads(BY_HAND), indent="\t", ensure_ascii=False)),
        (HOOKS, json.dumps(json.loads(BY_HAND), separators=(",", ":"))),
        (CLAUDE, ""),
        (HOOKS, "\ufeff\r\n"),
        (CONFIG, ""),
        (CONFIG, f"key = '{SECRET}'"),
        (CONFIG, f'\ufeff#:schema x\r\n\r\n[mcp_servers.a]\r\nenv = {{ K = "{SECRET}" }} # mine\n\n\n'),
        (CONFIG, 'n = nan\ns = """\n[permissions.couldfail]\n"""\nl = [\n  [1],\n]\n[[a]]\nb.c = 1\n# end'),
        (CONFIG, "[permissions.mine]\nextends = ':read-only'\n\n[tui]\n"),
    ],
)
def test_the_users_bytes_are_kept_and_never_shown(calc, place, file, text):
    calc.write({file: text.encode()})
    (calc.root / file).chmod(0o640)
    before, plan = settings_of(calc), installing(place)
    plan.carry_out()
    assert is_within(text.strip(), (calc.root / file).read_bytes().decode())
    assert [hook_settings.faults(place, plan.policy, client) for client in ("claude", "codex")] == [[], []]
    assert "couldfail" in (calc.root / file).read_text()
    assert not installing(place).diff()
    (undoing := uninstalling(place)).carry_out()
    assert settings_of(calc) == before
    assert SECRET not in plan.diff() + undoing.diff()


@pytest.mark.parametrize(
    "files",
    [
        {},
        {GEMINI: "{}", CURSOR: "{}\n", COPILOT: "", OPENCODE: "{\n  // later\n}\n"},
        {
            GEMINI: "\ufeff// mine\r\n" + BY_HAND.replace("\n", " // a, b }\r\n"),
            CURSOR: f'{{"version": 1, "hooks": {{"stop": [{{"command": "say {SECRET}"}}]}}}}',
            COPILOT: '{ /* "a": 1, */ "url": "http://a/*b*/", "hooks": {"Stop": [/* none */]} }',
            OPENCODE: f'{{\n  "plugin": [\n    "a",\n    ["b", {{"key": "{SECRET}"}}], // b\n  ],\n}}\n',
        },
    ],
)
def test_other_layouts_and_comments_come_back_too(calc, place, files):
    def everything():
        found = (path for path in calc.root.glob(".*/**/*") if ".git" not in path.parts)
        return {path: path.is_file() and path.read_bytes() for path in found}

    calc.write({name: text.encode() for name, text in files.items()})
    before = everything()
    (plan := installing(place, *OTHERS)).carry_out()
    assert [hook_settings.faults(place, plan.policy, client) for client in OTHERS] == [[]] * 4
    assert all(is_within(text, (calc.root / name).read_bytes().decode()) for name, text in files.items())
    assert Document(calc.root / CURSOR).get("version") == 1
    assert not installing(place, *OTHERS).diff()
    (undoing := uninstalling(place)).carry_out()
    assert everything() == before
    assert SECRET not in plan.diff() + undoing.diff()


def test_a_comment_beside_our_entries_stays_and_so_does_a_version_that_others_need(calc, place):
    installing(place, "cursor").carry_out()
    calc.edit(CURSOR, '"stop": [', '// why\n    "stop": [ // and how')
    calc.edit(CURSOR, '"hooks": {', '"hooks": {\n    "afterFileEdit": [{"command": "fmt"}],')
    uninstalling(place).carry_out()
    left = Document(calc.root / CURSOR, allows_comments=True)
    assert left.data == {"version": 1, "hooks": {"afterFileEdit": [{"command": "fmt"}]}}
    assert "// why" in left.text
    assert "// and how" in left.text


def test_comments_are_refused_where_the_client_could_not_read_them(calc, place):
    calc.write({CLAUDE: "{ // mine\n}"})
    with pytest.raises(UserError, match="cannot be read"):
        installing(place, "claude")


@pytest.mark.parametrize("comments", [[], [" // a, ]\n", "/* } */", '\r\n  // "b":\r\n  /**/ ']])
def test_any_layout_of_json_comes_back(tmp_path, comments):
    chance = random.Random(1)
    data = {"a": [1, 1, {"b": None}, "],"], "deny": [], "hooks": {"Stop": [[], {}]}, "e": {}}
    marked = (
        json.dumps(data, indent=0, separators=("\n,", "\n:\n")).replace("[]", "[\n]").replace("{}", "{\n}")
    )
    for _ in range(200):
        spaces = chance.sample(["", "", " ", "\n", "\n  ", "\r\n\t", "\n\n", *comments], 3)
        text = "".join(piece + chance.choice(spaces) for piece in marked.split("\n"))
        (file := tmp_path / "a.json").write_bytes(text.encode())
        document = Document(file, allows_comments=bool(comments))
        lists = [("a",), ("deny",), ("hooks", "Stop")]
        for keys in lists:
            document.get(*keys).append({"ours": [2]})
        document.data["new"] = document.data["e"]["new"] = True
        file.write_bytes(document.rendered().encode())
        again = Document(file, allows_comments=bool(comments))
        assert again.data == document.data
        for keys in lists:
            again.get(*keys).pop()
        del again.data["new"], again.data["e"]["new"]
        assert again.rendered() == text


def test_what_the_user_wrote_after_our_entries_stays(calc, place):
    calc.write({CONFIG: "model = 'a'\n"})
    installing(place).carry_out()
    later = "\n# My servers\n[mcp_servers.a]\ncommand = 'a'\n"
    calc.write({CONFIG: (calc.root / CONFIG).read_bytes() + later.encode()})
    settings = json.loads((calc.root / CLAUDE).read_text())
    settings["hooks"]["Stop"][0]["hooks"].append({"command": SECRET})
    settings["permissions"]["deny"].append(SECRET)
    calc.write({CLAUDE: json.dumps(settings)})
    (plan := uninstalling(place)).carry_out()
    assert (calc.root / CONFIG).read_text() == f"model = 'a'\n{later}"
    assert json.loads((calc.root / CLAUDE).read_text()) == {
        "hooks": {"Stop": [{"hooks": [{"command": SECRET}]}]},
        "permissions": {"deny": [SECRET]},
    }
    assert SECRET not in plan.diff()


def test_an_inline_table_is_not_rewritten(calc, place):
    calc.write({CONFIG: "permissions = { mine = { extends = ':workspace' } }\n"})
    with pytest.raises(UserError, match="inline table"):
        installing(place).carry_out()
    assert list(settings_of(calc)) == ["config.toml"]


@pytest.mark.parametrize("file", [CLAUDE, CONFIG])
def test_an_edit_made_while_it_asks_stops_the_install(calc, place, file):
    plan = installing(place)
    before = settings_of(calc.write({file: '{"a": 1}' if file == CLAUDE else "a = 1"}))
    with pytest.raises(UserError, match="changed meanwhile"):
        plan.carry_out()
    assert (settings_of(calc), policy.load(place.folder).installs) == (before, [])


def test_an_install_made_while_it_asks_is_not_undone(place):
    plan = installing(place, "claude")
    installing(place, "codex").carry_out()
    with pytest.raises(UserError, match="changed meanwhile"):
        plan.carry_out()
    assert {each["client"] for each in policy.load(place.folder).installs} == {"codex"}


def test_a_full_disk_leaves_all_as_it_was(calc, place, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "full")

    before = settings_of(calc.write({CLAUDE: BY_HAND}))
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="full"):
        installing(place).carry_out()
    assert (settings_of(calc), policy.load(place.folder).installs) == (before, [])


class Killed(BaseException):
    pass


def is_killed(plan, step):
    """Carry a plan out, with every change of a file failing from the given one on."""
    steps = itertools.count()

    def mortal(function):
        def call(*args, **options):
            if next(steps) >= step:
                raise Killed
            return function(*args, **options)

        return call

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(Killed):
        for name in ("replace", "unlink", "rmdir", "chmod", "fsync"):
            patch.setattr(os, name, mortal(getattr(os, name)))
        plan.carry_out()
        return False
    return True


@pytest.mark.parametrize("is_repeated", [True, False])
@pytest.mark.parametrize("plan", [installing, uninstalling, lambda place: installing(place, freeze=False)])
def test_after_a_kill_at_any_step_it_can_be_run_again_or_undone(calc, place, plan, is_repeated):
    before = settings_of(calc.write({CLAUDE: BY_HAND}))

    def start():
        uninstalling(place).carry_out()
        assert settings_of(calc) == before
        if plan is not installing:
            installing(place).carry_out()

    start()
    plan(place).carry_out()
    finished = settings_of(calc)
    for step in itertools.count():
        start()
        if not is_killed(plan(place), step):
            break
        if is_repeated:
            plan(place).carry_out()
            assert (settings_of(calc), policy.load(place.folder).removals) == (finished, [])
    assert step > 5


def test_a_link_to_a_file_that_install_made_stays(calc, place, tmp_path):
    (calc.root / ".codex").mkdir()
    (calc.root / CONFIG).symlink_to(real := tmp_path / "dotfiles" / "config.toml")
    installing(place).carry_out()
    assert tomllib.loads(real.read_text())["default_permissions"] == "couldfail"
    uninstalling(place).carry_out()
    assert ((calc.root / CONFIG).is_symlink(), real.exists()) == (True, False)


def test_user_settings_come_back_from_whichever_repository_uninstalls(calc, place, tmp_path):
    calc.git("clone", "-q", ".", str(tmp_path / "other"))
    other = repo_paths.around(str(tmp_path / "other"), place.data)
    (file := Path(calc.env["HOME"], ".claude", "settings.json")).parent.mkdir()
    file.write_text('{"model": "mine"}')
    for each in (place, other):
        installing(each, "claude", for_user=True, freeze=False).carry_out()
    uninstalling(other, for_user=True).carry_out()
    assert file.read_text() == '{"model": "mine"}'
