import compileall
import os

import pytest

import couldfail
from couldfail.system import process
from tests.support import Project


def pytest_configure(config):
    """An editable install has no `.pyc` files, and without them each check compiles the probe again."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(couldfail.__path__[0], quiet=2)


def pytest_xdist_auto_num_workers():
    """One more than there are cores, as many tests wait for a server or a time limit."""
    return None if "PYTEST_XDIST_AUTO_NUM_WORKERS" in os.environ else process.cores() + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as slow each test that uses `project`, even through another fixture. `make fast` runs the rest."""
    for item in items:
        if "project" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture
def project(tmp_path):
    """An empty folder: `commit` makes the base, and `write` or `edit` the change."""
    return Project(tmp_path / "project", tmp_path / "home")
