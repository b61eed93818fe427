import pytest

from tests.support import Project


@pytest.fixture
def project(tmp_path):
    """An empty folder: `commit` makes the base, and `write` or `edit` the change."""
    return Project(tmp_path / "project", tmp_path / "home")
