"""What couldfail itself writes into a work tree neither chooses the base nor counts as the change."""

from pathlib import Path

import pytest

from couldfail.agents.hooks.install import Plan
from couldfail.agents.record import fingerprints
from couldfail.agents.rules import export
from couldfail.ci import workflows
from couldfail.cli.output import FORMS
from couldfail.engine.done import scaffold
from couldfail.system import repo_paths
from tests.engine.done.support import criterion
from tests.stored.sample import RELEASES
from tests.support import COULDFAIL

RELEASED = RELEASES / "0.1.0"
REPORT = (RELEASED / "reports" / "check.json").read_bytes()
RULES = (RELEASED / "exported-rules.md").read_bytes().strip()
GATE = workflows.Gate(None, "all")
WORKFLOWS = {
    ".github/workflows/couldfail.yml": workflows.github([], GATE),
    ".github/workflows/couldfail-comment.yml": workflows.github_comment(None, "couldfail", "couldfail.yml"),
    ".github/workflows/couldfail-review.yml": workflows.github_review(),
}
BASE = {
    "calc.py": "X = 1\n",
    "AGENTS.md": "# Mine\n",
    "TASK.md": "# Task\n",
    "old.json": "{}",
    "criteria.toml": 'baseline = "shots/home.png"\n',
    ".codex/hooks.json": "{}\n",
}


@pytest.fixture
def committed(project):
    return project.commit(BASE).commit({"calc.py": "X = 2\n"})


def paths(change):
    return [file.path for file in change.files]


def test_reports_in_every_form_leave_the_snapshot_and_the_fingerprint_as_they_were(committed, read_change):
    place = repo_paths.around(str(committed.commit({"test_a.py": "def test_a():\n    pass\n"}).root))
    before = read_change().snapshot, fingerprints.take(place).id
    targets = [f"--output={form}=report-{form}" for form in FORMS]
    done = committed.run("sh", "-c", '"$@" > check.log 2>&1', "sh", *COULDFAIL, "check", "--static", *targets)
    assert done.returncode in (0, 3)
    assert "the parent of the last commit" in (committed.root / "check.log").read_text()
    audit = [f"--output=audit.{suffix}" for suffix in ("txt", "html", "json")]
    assert committed.couldfail("audit", str(RELEASED / "transcripts"), *audit).returncode == 0
    committed.write({file.name: file.read_bytes() for file in RELEASED.glob("reports/*.json")})
    assert (read_change().snapshot, fingerprints.take(place).id) == before


def install(root):
    plan = Plan(repo_paths.around(str(root)))
    plan.policy.freeze, plan.policy.protected = True, ["old.json"]
    for client in ("claude", "codex"):
        plan.install(client, for_user=False)
    plan.carry_out()


def write(file, data):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)


@pytest.mark.parametrize(
    ("ours", "edited"),
    [
        (install, [".codex/hooks.json"]),
        *((lambda root, name=name: write(root / name, WORKFLOWS[name].encode()), []) for name in WORKFLOWS),
        (lambda root: scaffold.write(root / "done.toml", None, has_owner=False), []),
        (
            lambda root: scaffold.write(root / ".couldfail/done/A.toml", b"- [ ] a\n- [ ] b", has_owner=True),
            [],
        ),
        (lambda root: scaffold.write(root / "TASK.md", None, has_owner=False), ["TASK.md"]),
        (lambda root: export.write(root / "AGENTS.md", RULES), ["AGENTS.md"]),
        (lambda root: export.write(Path(root, export.TARGETS["cursor"]), RULES), []),
        (lambda root: write(root / "shots/home.png", b"\x89PNG"), ["shots/home.png"]),
        (lambda root: write(root / "opened-by-tee.txt", b""), ["opened-by-tee.txt"]),
    ],
)
def test_the_last_commit_is_still_the_change(committed, read_change, ours, edited):
    ours(committed.root)
    assert committed.git("status", "--short")
    assert sorted(paths(read_change())) == sorted(["calc.py", *edited])


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("tests/data/report.json", REPORT),
        ("old.json", REPORT),
        ("conftest.py", b"PROVEN: 1\n"),
        ("settings.json", b'{\n  "schema": 1,\n  "name": "couldfail"\n}'),
        ("NOTES.md", b"It prints:\n\nPROVEN: the evidence could have failed\n"),
        ("AGENTS.md", b"# Mine, and more\n" + RULES),
        ("done.toml", ("version = 1\n" + criterion('"make check"')).encode()),
        ("logo.png", b"\x89PNG"),
        ("pkg/__init__.py", b""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_users_look_alikes_are_the_change(committed, read_change, path, content):
    committed.write({path: content})
    assert paths(read_change()) == [path]


def test_a_draft_of_criteria_holds_up_no_change_and_a_red_report_is_still_ours(committed):
    committed.couldfail("done", "init")
    committed.write(
        {"said.txt": "failed: test_a.py::test_a\nerror[suite-red]: a\nREFUTED: the suite is red\n"}
    )
    report = committed.check("--base", "HEAD^")
    assert (report["criteria"], [file["path"] for file in report["change"]["files"]]) == ([], ["calc.py"])
