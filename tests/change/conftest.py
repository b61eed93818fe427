import itertools
import os

import pytest

from couldfail.change.files import Change


@pytest.fixture
def read_change(project, tmp_path, monkeypatch):
    """Reads the project's change in this process, under the project's own environment."""
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)
    numbers = itertools.count()

    def read(base=None, start=None):
        return Change.of_work_tree(start or project.root, base, tmp_path / f"private{next(numbers)}")

    return read
