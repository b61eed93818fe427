"""The small project that the stored files are about. Leave it as it is: their digests depend on it."""

from pathlib import Path

RELEASES = Path(__file__).with_name("releases")
WRITTEN_IN = "/tmp/couldfail-sample"  # holds `shop`, `home` and `venv` while a release writes its files
TEST = "tests/test_calc.py"
BASE = {
    "calc.py": "def add(a, b):\n    return a + b\n\n\ndef fee(total):\n    return 5\n",
    TEST: (
        "from calc import add, fee\n\n\ndef test_add():\n    assert add(2, 3) == 5\n\n\n"
        "def test_fee():\n    assert fee(10) == 5\n\n\ndef test_zero():\n    assert add(0, 0) == 0\n\n\n"
        "def test_negative():\n    assert add(-1, -1) == -2\n"
    ),
    "tests/data/prices.json": "[1, 2]\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "index.html": "<!doctype html><p>Shop</p>\n",
    ".gitignore": "__pycache__/\n.pytest_cache/\n.claude/\n.codex/\n",
}
CHANGE = {
    "calc.py": "def add(a, b):\n    return a + b\n\n\ndef fee(total):\n    return 0 if total > 50 else 4\n",
    TEST: (
        "import pytest\n\nfrom calc import add, fee\n\n\ndef test_add():\n    assert add(2, 3) == 5\n\n\n"
        "def test_fee():\n    assert fee(10) == 4\n\n\n@pytest.mark.skip\ndef test_zero():\n"
        "    assert add(0, 0) == 0\n"
    ),
}
# The settings are stored under other names, so that no agent that works on couldfail loads them.
SETTINGS = {
    ".claude/settings.local.json": ("claude-settings.json", '{\n  "model": "opus"\n}\n'),
    ".codex/hooks.json": ("codex-hooks.json", None),
    ".codex/config.toml": ("codex-config.toml", '# Mine\nmodel = "gpt"\n'),
}


def commit_base(project, release):
    """Commit the base with a fixed date, so that its id is the same everywhere."""
    project.env |= {f"GIT_{who}_DATE": "2026-01-01T00:00:00Z" for who in ("AUTHOR", "COMMITTER")}
    written_by_hand = {name: (release / name).read_bytes() for name in ("couldfail.toml", "done.toml")}
    return project.commit(BASE | written_by_hand)
