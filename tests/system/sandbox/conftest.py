import pytest

from tests.system.sandbox import outside


@pytest.fixture
def notes(tmp_path):
    """A folder of the user's, which must be as it was when the test ends."""
    folder = tmp_path / "notes"
    (folder / "old").mkdir(parents=True)
    for name in ("a", "b", "old/c"):
        (folder / name).write_text(f"notes on {name}\n")
    before = outside.contents(folder)
    yield folder
    assert outside.contents(folder) == before


@pytest.fixture
def service():
    with outside.service() as server:
        yield server
