"""Measuring a statement must not change what it does."""

from tests.engine.runners.samples import BUGGY, FIXED, UNITTEST, assert_proven, fix, unittests

DELICATE = '''
    """The module's text."""
    from __future__ import annotations
    import dataclasses, enum, typing

    class Colour(enum.Enum):
        """The class's text."""
        RED = 1

    class Pair(typing.NamedTuple):
        left: int = 1

    @dataclasses.dataclass
    class Row:
        name: str

    class Handle:
        def __del__(self):
            self.closed = True

    def documented():
        """The function's text."""

    def names():
        value = 1
        return sorted(locals())

    HANDLE = Handle()
'''


def test_instrumented_code_behaves_as_it_was_written(project):
    tests = unittests(
        "assert delicate.__doc__ and 'class' in Colour.__doc__ and documented.__doc__",
        "assert (list(Colour), Pair(), Row('a').name, names()) == ([Colour.RED], (1,), 'a', ['value'])",
        "assert not subprocess.run([sys.executable, '-c', 'import delicate'], capture_output=True).stderr",
        module="delicate",
        head="import delicate, subprocess",
    )
    fix(project).write({"delicate.py": DELICATE, "test_delicate.py": tests})
    assert project.check(*UNITTEST, "--budget", "0").outcomes == {"passed": 5}


def test_a_module_first_imported_under_mocks_is_measured(project):
    head = "from unittest.mock import patch"
    mocked = (
        "with patch('builtins.open'), patch('os.path.realpath'): assert __import__('calc').double(5) == 10"
    )
    project.commit({"calc.py": BUGGY, "test_calc.py": unittests("pass", module="math", head=head)})
    project.write({"calc.py": FIXED, "test_calc.py": unittests("pass", mocked, module="math", head=head)})
    assert_proven(project.check(*UNITTEST))
