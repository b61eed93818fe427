import pytest

from tests.live.agents import CALC


@pytest.fixture
def calc(project):
    return project.commit(CALC)
