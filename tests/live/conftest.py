import os

import pytest

from tests.live.agents import CALC
from tests.live.in_process import Hooks


@pytest.fixture
def calc(project):
    return project.commit(CALC)


@pytest.fixture
def hooks(calc, monkeypatch):
    monkeypatch.setattr(os, "environ", calc.env)
    monkeypatch.chdir(calc.root)
    return Hooks(calc)
