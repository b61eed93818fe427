"""Runs the gates check on a change that exists only in memory."""

import textwrap
from pathlib import Path

from couldfail.change.base import Base
from couldfail.change.files import Change
from couldfail.change.git import ABSENT, Entry
from couldfail.engine.checks import gates
from couldfail.engine.checks.base import CheckContext
from couldfail.engine.checks.duplicates import Explained

PROJECT = {
    "src/a.py": "x = 1\n",
    "src/b.py": "y = 1\n",
    "tests/unit/test_a.py": "",
    "tests/slow/test_b.py": "",
    "lib/a.js": "1\n",
    "test/a.js": "",
    "test/more/b.js": "",
}
CODE = {"src/a.py": "x = 2\n", "lib/a.js": "2\n"}
CI = ".github/workflows/ci.yml"


class Trees:
    """Stands in for a repository. A blob's name is its text."""

    root = Path()

    def __init__(self, **trees):
        self.trees = {
            side: {
                path: Entry(path, "100644", textwrap.dedent(text))
                for path, text in files.items()
                if text is not None
            }
            for side, files in trees.items()
        }

    def tree(self, side):
        return self.trees[side]

    def blob(self, oid):
        return oid.encode()

    def read(self, side, path):
        return self.blob(self.trees[side][path].oid) if path in self.trees[side] else None

    def load(self, oids):
        pass


class Imagined(Change):
    def _pairs(self):
        old, new = self.paths("old"), self.paths("new")
        return [
            tuple(side.get(path, Entry(path, ABSENT, "")) for side in (old, new))
            for path in sorted({*old, *new})
            if old.get(path) != new.get(path)
        ]


def findings(base, edits, explained=None):
    change = Imagined(Trees(old=PROJECT | base, new=PROJECT | base | edits), Base("old", ""), "new")
    return gates.check(CheckContext(change, change.config, None, explained=explained or Explained())).findings


def said(base, edits):
    return [f"{finding.level} {finding.rule}" for finding in findings(base, edits)]


def job(*steps, name="test", more=""):
    lines = "".join(f"      - {step}\n".replace(" ; ", "\n        ") for step in steps)
    return f"  {name}:\n    {more or 'runs-on: ubuntu-latest'}\n    steps:\n{lines}"


def workflow(*jobs, on="[push]", path=CI):
    return {path: f"on: {on}\njobs:\n{''.join(jobs)}"}


def ci(*steps, **options):
    return workflow(job(*steps, **options))


def make(*lines, top=""):
    return {"Makefile": top + "test:\n" + "".join(f"\t{line}\n" for line in lines)}


def npm(**scripts):
    return {
        "package.json": '{"scripts": {\n' + ",\n".join(f'"{k}": "{v}"' for k, v in scripts.items()) + "}}"
    }


def gitlab(script="pytest", more=""):
    return {".gitlab-ci.yml": f"test:\n  script:\n    - {script}\n  {more}\n"}


def tox(command="pytest {posargs}", more=""):
    return {"tox.ini": f"[tox]\nenvlist = py{{311,312}}\n[testenv]\ncommands =\n    {command}\n{more}\n"}


def toml(text):
    return {"pyproject.toml": text.replace(" ; ", "\n")}
