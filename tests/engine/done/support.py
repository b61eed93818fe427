import json

import psutil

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
    found = [each.info for each in psutil.process_iter(["environ", "cmdline"])]
    return [each["cmdline"] for each in found if (each["environ"] or {}).get("HOME") == project.env["HOME"]]
