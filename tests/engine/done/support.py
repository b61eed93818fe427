import json
import os
from pathlib import Path

from tests.support import Report


def criterion(check, name="works", more=""):
    """`check` is a TOML value."""
    return (
        f'[[criterion]]\nid = "{name}"\nclaim = "It works"\nfailure = "It does not"\nevidence = "the log"\n'
        f'owner = "@team"\n{more}\ncheck = {check}\n'
    )


def verify(project, *args):
    done = project.couldfail("done", "verify", "--format", "json", *args)
    assert done.returncode in (0, 1, 3), done.stderr
    report = Report(json.loads(done.stdout))
    report.exit_code = done.returncode
    return report


def statuses(report):
    return [each["status"] for each in report["criteria"]]


def processes_left(project):
    """Those that have the project's throwaway HOME."""
    left = []
    for file in Path("/proc").glob("[0-9]*/environ"):
        try:
            if os.fsencode(f"HOME={project.env['HOME']}") in file.read_bytes().split(b"\0"):
                left.append(file.with_name("cmdline").read_bytes())
        except OSError:
            continue
    return left
