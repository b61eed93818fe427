"""The project's own GitHub workflow, which cannot be run from here."""

import os
import subprocess

import yaml

from tests.documents import ROOT
from tests.support import require_program

WORKFLOW = ROOT / ".github" / "workflows" / "tests.yml"


def test_the_workflow_passes_actionlint_and_runs_everything_on_linux_and_macos():
    done = subprocess.run([require_program("actionlint"), WORKFLOW], capture_output=True, check=False)
    assert done.returncode == 0, done.stdout
    jobs = yaml.safe_load(WORKFLOW.read_text())["jobs"].values()
    ran = {job["runs-on"].partition("-")[0]: job["steps"][-1]["run"] for job in jobs}
    assert ran == {"ubuntu": ".ci/run", "macos": ".ci/run"}


def test_on_a_mac_ci_asks_for_nothing_of_linux(tmp_path):
    """Every installer is a stand-in that notes its arguments."""
    (programs := tmp_path / "bin").mkdir()
    for name in ("bash", "dirname", "mkdir", "ln", "tr", "sed", "chmod", "id"):
        (programs / name).symlink_to(require_program(name))
    scripts = dict.fromkeys(["npm", "micromamba", "make", "git", "apt-get", "sudo", "cc"], "")
    scripts["uname"] = '[ "$1" = -m ] && echo arm64 || echo Darwin'
    scripts["python3"] = '[ "$2" != venv ] || { mkdir -p "$3/bin"; ln -s "$0" "$3/bin/pip"; }'
    for name, text in scripts.items():
        (programs / name).write_text(f'#!/bin/sh\necho "{name} $*" >> "$HOME/asked"\n{text}\n')
        (programs / name).chmod(0o755)
    env = {"PATH": os.fspath(programs), "HOME": os.fspath(tmp_path), "PYTHON": f"{programs}/python3"}
    done = subprocess.run([ROOT / ".ci" / "run"], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    asked = (tmp_path / "asked").read_text().replace(str(tmp_path), "")
    assert [word for word in ("make test", "bun-darwin-aarch64", "postgresql") if word not in asked] == []
    assert [word for word in ("apt-get", "linux") if word in asked] == []
