"""Reads a language that has no parser here line by line, which is enough to match a coverage report."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePosixPath

from couldfail.core import screening
from couldfail.languages.base import (
    Function,
    Measurable,
    MeasurableDefaults,
    Mutation,
    Outline,
    Spot,
    Statement,
)

_NO_CODE = re.compile(r"\s*(#|//|/?\*|<\?php|[\W_]*$|end\b|else\b)")


class _Lines(MeasurableDefaults):
    def has_inline_tests(self, data: bytes) -> bool:
        return False

    screen = staticmethod(screening.text)

    def is_test_file(self, path: PurePosixPath, versions: Sequence[bytes]) -> bool:
        return bool(re.fullmatch(r"test_.*|.*_(test|spec)|.*[a-z](Tests?|Spec)", path.stem))

    def same_meaning(self, old: bytes, new: bytes) -> bool:
        return False

    def tests(self, data: bytes) -> None: ...

    def defined_names(self, data: bytes) -> set[str]:
        return set(
            re.findall(
                r"\b(?:def|function|fun|func|class|module) (?:self\.)?(\w+)", data.decode(errors="replace")
            )
        )

    def syntax_fault(self, data: bytes) -> None: ...

    def outline(self, data: bytes, disregarded: frozenset[int] = frozenset()) -> Outline:
        lines = enumerate(data.decode(errors="replace").split("\n"), 1)
        code = ((number, line) for number, line in lines if not _NO_CODE.match(line))
        return Outline(
            [Statement(Spot(n, 0), n, n, partial(str.strip, line), "logic", None, None) for n, line in code],
            [],
        )

    def changed_inline_tests(self, old: bytes, new: bytes) -> list[str]:
        return []

    def with_inline_tests(self, code: bytes, tests: bytes) -> bytes:
        return code

    def mutations(self, data: bytes, statement: Statement, was: Statement | None) -> Iterator[Mutation]:
        return iter(())

    def empty(self, data: bytes, function: Function) -> None: ...

    def without_effects(self, data: bytes, function: Function) -> None: ...


LANGUAGE: Measurable = _Lines()
