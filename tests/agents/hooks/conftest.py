import os

import pytest

from tests.agents.hooks.agents import CALC
from tests.agents.hooks.in_process import Hooks


@pytest.fixture
def calc(project):
    return project.commit(CALC)


@pytest.fixture
def hooks(calc, monkeypatch):
    monkeypatch.setattr(os, "environ", calc.env)
    monkeypatch.chdir(calc.root)
    return Hooks(calc)
