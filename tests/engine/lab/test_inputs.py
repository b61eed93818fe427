"""What a suite reads besides the snapshot decides whether its results are reused."""

import json

import pytest

FILES = {
    ".gitignore": ".env\n",
    "couldfail.toml": "slow_suite = 0",
    "shop.py": """
        from pathlib import Path

        def vat():
            file = Path.home() / "vat"
            return int(file.read_text()) if file.exists() else 20
    """,
    "test_shop.py": "import shop\ndef test_vat(): assert shop.vat() == 20\ndef test_other(): pass\n",
}


@pytest.fixture
def shop(project):
    """With a change that runs the suite and nothing else."""
    return project.commit(FILES).write({"README.md": "A shop\n"})


def test_a_file_that_appears_in_the_home_folder_ends_the_cache_and_the_map(shop):
    shop.check()
    assert shop.check(env={"TERM_SESSION_ID": "another"})["cached"]
    assert shop.write({"../home/vat": "7"}).check().rules() == {"already-red"}


def test_the_runs_own_temporary_files_are_no_input(shop):
    test = "import os\ndef test_it(tmp_path):\n    (tmp_path / 'a').touch()\n    assert os.stat('//' + os.getcwd())\n"
    shop.commit({"test_files.py": test}).write({"README.md": "Ours\n"}).check()
    assert shop.check()["cached"]


def test_an_ignored_file_widens_the_run(shop):
    shop.check()
    assert "the whole suite, as .env changed" in shop.write({".env": "A=1"}).check().check("suite")["summary"]


def test_a_suite_with_a_coverage_floor_keeps_no_map(shop):
    shop.with_plugins().commit({"pytest.ini": "[pytest]\naddopts = --cov=shop --cov-fail-under=50\n"})
    assert shop.write({"README.md": "Ours\n"}).check().verdict == "no_code"
    assert not list((shop.root.parent / "home").rglob("maps/*"))


def test_mutants_are_redone_when_a_file_outside_the_repository_changes(shop):
    def cached():
        report = json.loads(shop.couldfail("mutate", "shop.py", "--format", "json").stdout)
        return any(mutant["cached"] for mutant in report["mutants"])

    assert not cached()
    shop.write({"../home/vat": "20"})
    assert not cached()
