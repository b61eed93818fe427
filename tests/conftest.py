import compileall

import pytest

import couldfail
from tests.support import Project


def pytest_configure(config):
    """An editable install has no `.pyc` files, and without them each check compiles the probe again."""
    if not hasattr(config, "workerinput"):
        compileall.compile_dir(couldfail.__path__[0], quiet=2)


@pytest.fixture
def project(tmp_path):
    """An empty folder: `commit` makes the base, and `write` or `edit` the change."""
    return Project(tmp_path / "project", tmp_path / "home")
