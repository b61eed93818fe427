"""One small bug and its honest fix, in any layout, and the environments to run them in."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support import require

BUGGY = "def double(n):\n    return n + 2\n"
FIXED = "def double(n):\n    return n * 2\n"
BROKEN = "def double(n):\n    return n * 3\n"


def unittests(*bodies, module="calc", head=""):
    """A test file that both runners accept. They run `test_0`, `test_1` and so on, in that order."""
    methods = "".join(f"    def test_{n}(self):\n        {body}\n\n" for n, body in enumerate(bodies))
    return (
        f"import os, sys, time, unittest\n{head}\nfrom {module} import *\n\n"
        f"class Test(unittest.TestCase):\n{methods}"
        "if __name__ == '__main__':\n    unittest.main()\n"
    )


OLD_TEST = "self.assertEqual(double(2), 4)"
NEW_TEST = "self.assertEqual(double(5), 10)"
UNITTEST = ("--test-command", "python -m unittest")


def fix(project, files=None, *, source="calc.py", test="test_calc.py", **options):
    """Commit the bug, and leave the fix and its test in the work tree."""
    project.commit({source: BUGGY, test: unittests(OLD_TEST, **options), **(files or {})})
    return project.write({source: FIXED, test: unittests(OLD_TEST, NEW_TEST, **options)})


def assert_proven(report):
    """Proven, and by experiments that all ran the scratch copy's code."""
    assert report.verdict == "proven", report["findings"]
    assert report.check("can-go-red")["status"] == "ran"
    assert report.check("fails-before")["counts"]["assertion"] == 1
    assert {mutant["outcome"] for mutant in report["mutants"]} == {"killed"}


def find_python(version):
    """`python3.X` on PATH, or pyenv's."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for path in (*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")):
        if path and subprocess.run([path, "-V"], capture_output=True, check=False).returncode == 0:
            return str(path)
    return require(None, f"Python {version}")


def make_venv(folder, python=sys.executable, *, pytest=False):
    """Its site-packages. With `pytest`, it borrows the packages of the environment that runs us."""
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    if pytest:
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib") + "\n")
    return packages
