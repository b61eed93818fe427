"""No command shows or stores a secret, and what it stores is private. Every secret here is made up."""

import json
import os
import stat
from pathlib import Path
from xml.etree import ElementTree

import pytest

from couldfail.agents.hooks.freeze import parts
from couldfail.agents.rules import export, history
from couldfail.agents.rules.store import Rule
from couldfail.engine.mutation.patches import patch
from couldfail.system import llm, private

SECRETS = ("Walnut-Harbour-1", "Maple&Quay<2>", "Cedar-Lantern-3", "Birch-Meadow-4")
FROM_SHELL, FROM_FILE, FROM_CONFIG, UNTRACKED = SECRETS
TEST = """
    import os, pytest
    from urls import scheme

    @pytest.mark.parametrize("url", [os.environ["SHOP_DATABASE"]])
    def test_scheme(url):
        assert scheme(url) == "pg", [open(".env").read()[10:], os.environ["MAIL_KEY"], "##vso[task.complete]"]
"""


def leaks(*texts):
    return [secret for secret in SECRETS for text in texts if secret[:5] in text]


def stored(project):
    home = Path(project.env["HOME"])
    tops = home / ".cache" / "couldfail", home / ".local" / "share" / "couldfail"
    return [path for top in tops if top.exists() for path in (top, *top.rglob("*"))]


@pytest.fixture
def shop(project):
    project.env["SHOP_DATABASE"] = f"pg://shop:{FROM_SHELL}@db/shop"
    settings = f'slow_suite = 0\n[env]\nMAIL_KEY = "{FROM_CONFIG}"\n'
    project.commit(
        {"urls.py": "def scheme(url):\n    return url\n", "couldfail.toml": settings, ".gitignore": ".env"}
    )
    return project.write({".env": f"SMTP_PASS={FROM_FILE}\n", "test_urls.py": TEST})


def test_no_report_holds_a_secret_and_its_command_still_reproduces(shop):
    shop.write({"deploy-credentials.json": UNTRACKED, "notes.txt": UNTRACKED})
    files = {form: shop.root.parent / f"r.{form}" for form in ("txt", "md", "html", "sarif", "xml", "github")}
    report = shop.check(*(f"--output={file}" for file in files.values()))
    texts = {form: file.read_text() for form, file in files.items()}
    again = shop.run("sh", "-c", report.finding("suite-red")["reproduce"])
    assert (again.returncode, "1 failed" in again.stdout) == (1, True)
    assert leaks(json.dumps(report), again.stdout, *texts.values()) == []
    assert [text for text in (again.stdout, *texts.values()) if "##vso[" in text] == []
    assert "pg://shop:<redacted>@db/shop" in texts["txt"]
    assert "deploy-credentials.json" in texts["html"] and "def test_scheme" in texts["html"]
    assert json.loads(texts["sarif"])["runs"] and len(ElementTree.fromstring(texts["xml"]))


def test_caches_are_private_hold_no_secret_and_give_the_same_report(shop):
    shop.edit("urls.py", "return url", "return url.partition(':')[0]")
    first, second = shop.check(umask=0o022), shop.check(umask=0o022)
    assert (first.verdict, first["mutants"][0]["outcome"]) == ("proven", "killed")
    assert second | {"cached": False} == first
    assert [path for path in stored(shop) if path.stat().st_mode & 0o077] == []
    assert leaks(*(path.read_text("latin-1") for path in stored(shop) if path.is_file())) == []


def test_an_error_message_holds_no_secret(shop):
    for words in (["--base", FROM_SHELL], ["--budget", FROM_FILE]):
        done = shop.couldfail("check", *words)
        assert (done.returncode, leaks(done.stderr), "<redacted>" in done.stderr) == (2, [], True)


def test_evidence_holds_no_secret_and_no_credential_file(shop):
    criterion = """
        [[criterion]]
        id = "logs"
        claim = "The address is logged"
        failure = "No address is logged"
        evidence = ["out"]
        check.command = "mkdir out && cp .env out/.env && echo $SHOP_DATABASE | tee out/log && test -f new"
    """
    shop.commit({"done.toml": criterion, "test_urls.py": None}).write({"new": ""})
    done = shop.couldfail("done", "verify", "--evidence", folder := shop.root.parent / "evidence")
    kept = {file.name: file.read_text() for file in folder.rglob("*") if file.is_file()}
    assert (kept["log"], ".env" in kept, leaks(*kept.values())) == (
        "pg://shop:REDACTED@db/shop\n",
        False,
        [],
    ), done
    assert shop.couldfail("done", "status", "--evidence", folder).returncode == 0


def test_what_the_first_release_left_open_is_closed_and_nothing_else(tmp_path):
    modes = {"mutants/a": 0o600, "cargo/b/test": 0o700, "mutants": 0o700, "": 0o700, "mine": 0o644}
    for name in ("mutants/a", "cargo/b/test", "mine"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
        (tmp_path / name).chmod(modes[name] | 0o044)
    (tmp_path / "mutants" / "link").symlink_to(tmp_path / "mine")
    tmp_path.chmod(0o755)
    private.close_to_others(tmp_path)
    assert {name: stat.S_IMODE(os.stat(tmp_path / name).st_mode) for name in modes} == modes


def test_a_patch_beside_a_secret_leaves_it_out_and_still_applies(project):
    old = f'PASSWORD = "{UNTRACKED}"\na = 1\nb = 2\nTOKEN = "{UNTRACKED}"\n'.encode()
    made = patch("a.py", old, old.replace(b"a = 1", b"a = 2"))
    assert (leaks(made), project.commit({"a.py": old}).run("git", "apply", input=made).returncode) == ([], 0)
    assert leaks(patch("a.py", old + b"\xe9\n", old.replace(b"TOKEN", b"\xe9 = TOKEN") + b"\xe9\n")) == []


def test_a_rule_is_learned_and_exported_without_the_password():
    command = f"DB_PASS={UNTRACKED} dbmate up"
    assert history.run_of("s", "k", None, command, "", 0).command == "DB_PASS=REDACTED dbmate up"
    learned_before = Rule(
        directive=f"Run it as `{command}`.\x1b[2J", command="dbmate up", error="Error: refused"
    )
    assert b"`DB_PASS=REDACTED dbmate up`.\\x1b" in export.block([learned_before], [], 4000)[0]


def test_a_model_can_tell_secrets_apart_without_seeing_them():
    prompt = " ".join(f"--password={secret}" for secret in (UNTRACKED, FROM_SHELL, UNTRACKED))
    assert llm._without_secrets(prompt) == " ".join(f"--password=<redacted {n}>" for n in (1, 2, 1))


def test_a_frozen_test_is_the_same_whatever_is_hidden_of_its_name():
    old = {"sends <redacted> #ab12": "1"}
    assert parts.broken(old, {"sends token=abc #ab12": "1"}) == []
    assert parts.broken(old, {"sends token=abc #ab12": "2"}) == ["sends <redacted>"]
