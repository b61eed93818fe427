import contextlib
import hashlib
import json
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

from tests.stored.sample import CHANGE, RELEASES, SETTINGS, WRITTEN_IN, commit_base
from tests.support import Project


def _name(path):
    return hashlib.sha256(str(path).encode()).hexdigest()[:16]


class Upgraded(Project):
    """The sample project as a release left it, moved to another folder."""

    def __init__(self, top, release):
        super().__init__(top / "shop", top / "home")
        self.top, self.release, self.data = top, release, top / "home" / "data"
        self.env["COULDFAIL_HOME"] = str(top / "home")
        commit_base(self, release).write(CHANGE)
        self.write({path: self.moved(release / name).encode() for path, (name, _) in SETTINGS.items()})
        shutil.copytree(release / "data", self.data)
        (folder,) = (self.data / "repositories").iterdir()
        self.folder = folder.rename(folder.with_name(f"shop-{_name(self.root / '.git')}"))
        (pin,) = (self.folder / "done" / "pins").iterdir()
        pin.rename(pin.with_stem(_name(self.root)))
        for file in self.data.rglob("*.json"):
            file.write_text(self.moved(file))
        with contextlib.closing(sqlite3.connect(self.folder / "record.sqlite3")) as record, record:
            record.execute("UPDATE events SET tree = ?", (bytes(self.root),))

    def moved(self, file):
        """The file's text, with its paths pointed at this copy."""
        text = file.read_text().replace(f"{WRITTEN_IN}/venv/bin/python", sys.executable)
        text = text.replace(_name(f"{WRITTEN_IN}/shop/.git"), _name(self.root / ".git"))
        return text.replace(WRITTEN_IN, str(self.top))

    def released(self, report):
        return json.loads(self.moved(self.release / "reports" / f"{report}.json"))

    def json(self, *args):
        done = self.couldfail(*args, "--format", "json")
        assert done.returncode in (0, 1, 3), done.stderr
        return json.loads(done.stdout)


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def release(request):
    return Path(request.param)


@pytest.fixture
def upgraded(tmp_path, release):
    return Upgraded(tmp_path.resolve(), release)
