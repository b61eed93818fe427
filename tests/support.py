"""Builds small git repositories, and runs the real command line in them."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from tests import preloaded

BIN = Path(sys.executable).parent
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "couldfail-ci")  # as .ci/run has it
COULDFAIL = [sys.executable, "-P", "-m", "couldfail"]
TIMEOUT_SECONDS = 240


def require(present, what):
    """A test whose toolchain is absent skips for users, and fails in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return present


def require_linux(what):
    """A test of what only Linux has skips elsewhere, even in CI."""
    if sys.platform != "linux":
        pytest.skip(f"only Linux has {what}")


def require_program(name):
    if name == "bwrap":
        require_linux(name)
    return require(shutil.which(name, path=f"{BIN}{os.pathsep}{os.environ['PATH']}"), name)


def every_command():
    """Each command and group of the command line, by its words."""
    from couldfail.cli import couldfail

    found, waiting = {}, [((), couldfail)]
    for words, command in waiting:
        found[words] = command
        names = command.list_commands(None) if hasattr(command, "list_commands") else ()
        waiting += [((*words, name), command.get_command(None, name)) for name in names]
    return found


class Report(dict):
    """A JSON report, with the exit code of the command that printed it."""

    exit_code = None

    @property
    def verdict(self):
        return self["verdict"]

    @property
    def outcomes(self):
        """How many of the suite's tests had each outcome."""
        counts = self.check("suite")["counts"]
        return {name: number for name, number in counts.items() if name not in ("selected", "total")}

    def rules(self, *levels):
        """The rules that fired; by default, as errors or warnings."""
        return {f["rule"] for f in self["findings"] if f["level"] in (levels or ("error", "warning"))}

    def finding(self, rule):
        found = [finding for finding in self["findings"] if finding["rule"] == rule]
        assert found, f"no {rule} in {self['findings']}"
        return found[0]

    def check(self, name):
        return next(check for check in self["checks"] if check["id"] == name)


class Project:
    """A repository with a throwaway HOME. A file's content is text (dedented), bytes, or None to delete it."""

    def __init__(self, root, home):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        (home / "tmp").mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "LANG": preloaded.LANG,
            "COULDFAIL_DEBUG": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # they are a third of each start: see `with_plugins`
            "GIT_CONFIG_NOSYSTEM": "1",
            **{f"GIT_{who}_NAME": "Dev" for who in ("AUTHOR", "COMMITTER")},
            **{f"GIT_{who}_EMAIL": "dev@example.com" for who in ("AUTHOR", "COMMITTER")},
        }
        if sys.platform == "darwin":  # so that the tests find couldfail's files in the same place
            self.env |= {"XDG_CACHE_HOME": f"{home}/.cache", "XDG_DATA_HOME": f"{home}/.local/share"}

    def with_plugins(self):
        """Let pytest load those of this environment, such as xdist."""
        self.env.pop("PYTEST_DISABLE_PLUGIN_AUTOLOAD", None)
        return self

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            data = textwrap.dedent(content).lstrip("\n").encode() if isinstance(content, str) else content
            path.write_bytes(data)
            if data.startswith(b"#!"):
                path.chmod(0o755)
        return self

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))
        return self

    def commit(self, files=None, message="Work"):
        if not (self.root / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self

    def run(self, *argv, cwd=None, env=None, **options):
        return subprocess.run(
            argv,
            cwd=cwd or self.root,
            env=self.env | (env or {}),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            check=False,
            **options,
        )

    def git(self, *args):
        done = self.run("git", *args)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def couldfail(self, *args, cwd=None, env=None, **options):
        """Run a command: as a fork where that makes no difference. `run(*COULDFAIL, ...)` always starts afresh."""
        whole_env = self.env | (env or {})
        is_plain = COULDFAIL[0] == sys.executable and options.keys() <= {"input", "checks"}
        if args[:1] == ("hook",) or not is_plain or not preloaded.can_run(whole_env):
            return self.run(*COULDFAIL, *args, cwd=cwd, env=env, **options)
        return preloaded.run(args, cwd=cwd or self.root, env=whole_env, timeout=TIMEOUT_SECONDS, **options)

    def check(self, *args, checks=None, **options):
        """`checks` names the only checks to run besides the suite, which is quicker.

        Give it only to show that a rule fires. That a change is proven, or stays quiet, needs every check.
        """
        if checks:
            options["checks"] = ["syntax", "suite", *checks]
        done = self.couldfail("check", "--format", "json", *args, **options)
        assert done.returncode in (0, 1, 3) and done.stdout, done.stderr
        report = Report(json.loads(done.stdout))
        report.exit_code = done.returncode
        assert not checks or report.verdict != "proven", f"the checks {checks} found nothing"
        return report
