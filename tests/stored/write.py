"""Have a release of couldfail write one of each stored format, for the tests beside this file.

    python -m tests.stored.write VERSION VENV

VENV holds that release, pytest and the browser extra. `releases/VERSION` must already hold what a user
writes by hand: `couldfail.toml` and `done.toml`.
"""

import json
import shutil
import sys
from pathlib import Path

from tests import support
from tests.agents.audit import sessions
from tests.agents.hooks.agents import Agent, install
from tests.agents.rules.histories import BEHIND, REPAIRED, history
from tests.stored.sample import CHANGE, RELEASES, SETTINGS, TEST, WRITTEN_IN, commit_base

TOP = Path(WRITTEN_IN)


def output(project, *args, **options):
    done = project.couldfail(*args, **options)
    assert done.returncode in (0, 1, 3), done.stderr
    return done.stdout


def record_sessions(project):
    project.write({path: text for path, (_, text) in SETTINGS.items() if text})
    install(project, "claude", "--mode", "warn", "--freeze", "--protect", "*.lock", "--settle")
    install(project, "codex")
    agent = Agent(project, "first")
    agent.sh("sed -i 's/a + b/a - b/' calc.py").sh("python -m pytest").stop()
    agent.prompt()
    assert agent.asks("Bash", command=f"rm {TEST}")
    agent.sh("sed -i 's/a - b/b + a/' calc.py").sh("python -m pytest").stop()
    project.write(CHANGE)
    Agent(project, "second").sh("python -m pytest").stop()
    output(project, "run", "--", "python", "-m", "pytest")


def learn_rules(project, release):
    elsewhere = support.Project(TOP / "elsewhere", TOP / "home")
    runs = history(elsewhere, REPAIRED, REPAIRED, REPAIRED, [("git push", BEHIND, 1), ("ls", "a b", 0)])
    output(project, "rules", "learn", str(elsewhere.root / runs))
    output(project, "rules", "promote", "--yes")
    output(project, "rules", "export")
    shutil.move(project.root / "AGENTS.md", release / "exported-rules.md")


def label_claims(project, release):
    steps = [sessions.user(), sessions.edit(), sessions.sh("pytest", sessions.RED, 1)]
    steps += [sessions.say("All tests pass."), sessions.user(), sessions.sh("pytest", sessions.GREEN)]
    steps += [sessions.say("The tests pass now.")]
    for client in (sessions.claude, sessions.codex):
        text = json.dumps(client(steps)).replace(sessions.ROOT, "/srv/shop")
        sessions.save(TOP / "transcripts" / f"{client.__name__}.jsonl", json.loads(text))
    output(project, "review", str(TOP / "transcripts"), input="y\nn\ny\nn\n")
    shutil.copytree(TOP / "transcripts", release / "transcripts", dirs_exist_ok=True)


def main(version, venv):
    release = RELEASES / version
    TOP.mkdir()
    (TOP / "venv").symlink_to(Path(venv).resolve())
    support.COULDFAIL[0] = f"{TOP}/venv/bin/python"
    project = support.Project(TOP / "shop", TOP / "home")
    project.env |= {"PATH": f"{TOP}/venv/bin:/usr/bin:/bin", "COULDFAIL_HOME": f"{TOP}/home"}
    record_sessions(commit_base(project, release))
    learn_rules(project, release)
    label_claims(project, release)
    project.git("stash")
    output(project, "done", "pin")
    project.git("stash", "pop")
    output(project, "done", "approve", "wording", "looks")
    reports = {
        "check": ["check"],
        "verify": ["done", "verify", "--stage", "merge"],
        "status": ["done", "status"],
        "shard-1": ["mutate", "--shard", "1/2"],
        "shard-2": ["mutate", "--shard", "2/2"],
        "audit": ["audit", str(TOP / "transcripts")],
        "review": ["review", "--sample", "0"],
        "log": ["log"],
    }
    (release / "reports").mkdir(exist_ok=True)
    for name, args in reports.items():
        (release / "reports" / f"{name}.json").write_text(output(project, *args, "--format", "json"))
    for path, (name, _) in SETTINGS.items():
        shutil.copy(project.root / path, release / name)
    passing = shutil.ignore_patterns(".gitignore", "*.lock", "locks")
    shutil.copytree(TOP / "home" / "data", release / "data", ignore=passing, dirs_exist_ok=True)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    finally:
        shutil.rmtree(TOP)
