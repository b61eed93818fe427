"""Python syntax, read with the standard library's `ast`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from couldfail.core import screening
from couldfail.core.errors import PastLimit
from couldfail.languages.base import Measurable, Parts, SyntaxFault
from couldfail.languages.python import doctests, outline, sets, source, tests
from couldfail.languages.python import mutations as python_mutations

_TEST_NAME = re.compile(r"test_.*|.*_tests?|tests?|tests_.*")
_HAS_TESTS = re.compile(rb"^[ \t]*(async )?def test|TestCase\b|^assert ", re.MULTILINE)
_USES_RUNNER = re.compile(rb"^(import|from) (pytest|unittest)\b(?!\.mock| import mock)", re.MULTILINE)
_ASSERTS_IN_TEST = re.compile(
    rb"^[ \t]*(async )?def test_\w+\(.*\n(.*\n){0,8}?\s++(self\.)?assert", re.MULTILINE
)


class _Python:
    has_inline_tests = staticmethod(lambda data: False)  # its doctests are no test cases
    same_meaning = staticmethod(outline.same_meaning)
    defined_names = staticmethod(outline.defined_names)
    outline = staticmethod(outline.outline)
    changed_inline_tests = staticmethod(doctests.changed)
    with_inline_tests = staticmethod(doctests.transplant)
    doctests = staticmethod(doctests.by_owner)
    tests = staticmethod(tests.read)
    mutations = staticmethod(python_mutations.of_statement)
    empty = staticmethod(python_mutations.empty)
    without_effects = staticmethod(python_mutations.without_effects)

    @property
    def tampering(self) -> object:
        from couldfail.languages.python import tampering

        return tampering

    def screen(self, data: bytes) -> None:
        screening.text(data)
        if source.read(data) is source.TOO_DEEP:
            raise PastLimit(screening.TOO_DEEP)

    def parts(self, data: bytes) -> Parts | None:
        from couldfail.languages.python import impact

        return impact.parts(data)

    def functions_matching(self, data: bytes, pattern: str) -> set[str]:
        from couldfail.languages.python import impact

        return impact.matching(data, pattern)

    def places_showing_set_order(self, files: Mapping[str, bytes]) -> set[tuple[str, str]]:
        return sets.places_showing_order(files)

    def is_test_file(self, path: PurePosixPath, versions: Sequence[bytes]) -> bool:
        if _TEST_NAME.fullmatch(path.stem):
            return not versions or any(_HAS_TESTS.search(data) for data in versions)
        named = path.stem.startswith("check_") or path.stem.endswith(("_spec", "_check"))
        return any(
            (named or _USES_RUNNER.search(data)) and _ASSERTS_IN_TEST.search(data) for data in versions
        )

    def syntax_fault(self, data: bytes) -> SyntaxFault | None:
        parsed = source.read(data)
        return parsed if isinstance(parsed, SyntaxFault) else None


LANGUAGE: Measurable = _Python()
