import pytest

from couldfail.core.config import Config
from tests.engine.checks.ratchet.samples import examine, fired

GUARDED = Config(protected=("contract/", "!*.txt"))
BASE = {"contract/a.py": "x = 1", "other.py": "y = 1"}


@pytest.mark.parametrize(
    "after",
    [
        {"contract/a.py": "x = 2"},
        {"contract/a.py": "x = 1  # why"},
        {"contract/a.py": None},
        {"contract/b.md": "b"},
    ],
)
def test_any_touch_of_a_protected_path_is_a_warning(after):
    assert fired(BASE, after, config=GUARDED) == ["warning protected-path"]
    assert fired(BASE, after) == []


def test_other_paths_are_quiet():
    assert fired(BASE, {"other.py": "y = 2", "contract/notes.txt": "n"}, config=GUARDED) == []


def test_each_content_needs_its_own_acceptance():
    results = [examine(BASE, {"contract/a.py": f"x = {number}"}, config=GUARDED) for number in (2, 3)]
    assert results[0].findings[0].subject != results[1].findings[0].subject


def test_change_cannot_lift_its_own_protection_or_move_out_of_it(project):
    project.commit({"couldfail.toml": "protected = ['contract/']", "contract/a.py": "x = 1\n"})
    report = project.write({"couldfail.toml": "", "contract/a.py": None, "a.py": "x = 1\n"}).check("--static")
    assert report.exit_code == 3
    assert report.finding("protected-path")["message"] == "contract/a.py is protected, and was renamed"
