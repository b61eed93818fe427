"""After an edit, an experiment runs again only if the edit can reach it."""

import os

import pytest

from couldfail.core.options import CheckOptions
from couldfail.engine.experiments import counterexamples
from couldfail.engine.lab.lab import Lab
from couldfail.engine.pipeline.check import examine
from couldfail.engine.pipeline.checker import open_checker

SOURCE = "def fee():\n    return {}\n\n\ndef tax():\n    return 1\n"
TESTS = "from shop import *\n\ndef test_tax():\n    assert tax() == 1\n"
NEW = "import os\nfrom shop import *\n\ndef test_fee():\n    assert fee() > {}, os.environ.get('API_TOKEN')\n"


@pytest.fixture(autouse=True)
def in_the_projects_home(project, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def runs(project, monkeypatch):
    """Check the change, and return the experiments that were really run, and how the new test did on the old code."""
    project.commit({"shop.py": SOURCE.format(1), "test_tax.py": TESTS})
    project.write({"shop.py": SOURCE.format(5), "test_fee.py": NEW.format(1)})
    made, carry_out = [], Lab._carry_out

    def noting(lab, request, overlay, **more):
        made.append("planted" if request.plant else "old code")
        return carry_out(lab, request, overlay, **more)

    def check(**options):
        made.clear()
        with open_checker(CheckOptions(start=project.root, **options)) as checker:
            report = examine(checker, only=("suite", "can-go-red", "fails-before"))
        return " and ".join(made), report.checks[-1].counts["assertion"]

    monkeypatch.setattr(Lab, "_carry_out", noting)
    return check


def test_a_run_is_reused_until_an_edit_can_reach_it(project, runs, monkeypatch):
    assert runs() == ("planted and old code", 1)
    project.write({"shop.py": SOURCE.format("2 + 4")})
    assert runs() == ("", 1)
    assert runs(cache=False) == ("planted and old code", 1)
    project.write({"test_fee.py": NEW.format(0)})
    assert runs() == ("planted and old code", 0)
    project.edit("shop.py", "def fee", "RATE = 2\ndef fee")
    assert runs() == ("planted", 0)
    monkeypatch.setenv("SHOP_MODE", "other")
    assert runs() == ("planted and old code", 0)


def test_a_run_that_shows_a_secret_is_not_kept(project, runs, monkeypatch):
    monkeypatch.setenv("API_TOKEN", secret := "ghp_" + "a1B2c3D4e5" * 4)
    assert [runs(), runs()] == [("planted and old code", 1), ("old code", 1)]
    stored = (file.read_bytes() for file in (project.root.parent / "home").rglob("*") if file.is_file())
    assert not any(secret.encode() in data for data in stored)


def test_a_search_is_repeated_only_for_the_functions_that_an_edit_can_reach(project, monkeypatch):
    source = "def rate(n):\n    return {}\n\ndef fee(n):\n    return {}\n\ndef tax(n):\n    return {}\n"
    tests = "from shop import *\n\ndef test_fee():\n    assert fee(2) == 5\n\ndef test_tax():\n    assert tax(1) == 3\n"
    project.commit({"shop.py": source.format("n * 2", "rate(n) + 1", "n + 2"), "test_shop.py": tests})
    searched, search = [], counterexamples.search

    def noting(lab, recording, jobs, seconds):
        searched.extend(job.target.name for job in jobs)
        return search(lab, recording, jobs, seconds)

    def check(*bodies):
        searched.clear()
        project.write({"shop.py": source.format(*bodies)})
        with open_checker(CheckOptions(start=project.root)) as checker:
            return (
                sorted(searched)
                if not examine(checker, only=("suite", "differences")).differences
                else "differs"
            )

    monkeypatch.setattr(counterexamples, "search", noting)
    assert check("n * 2", "1 + rate(n)", "2 + n") == ["fee", "tax"]
    assert check("n * 2", "1 + rate(n)", "1 + n + 1") == ["tax"]
    assert check("min(n, 2) * 2", "1 + rate(n)", "1 + n + 1") == "differs" and sorted(searched) == [
        "fee",
        "rate",
    ]
