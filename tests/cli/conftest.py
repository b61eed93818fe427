import pytest


@pytest.fixture
def fix(project):
    """An honest, uncommitted fix with its test."""
    old_test = "from calc import double\n\n\ndef test_zero():\n    assert double(0) == 0\n"
    project.commit({"calc.py": "def double(n):\n    return n\n", "test_calc.py": old_test, "docs/a.md": ""})
    project.write({"test_calc.py": old_test + "\n\ndef test_three():\n    assert double(3) == 6\n"})
    return project.edit("calc.py", "return n", "return n * 2")
