"""Recognises an assertion that a mock was called, where it is the test itself that calls it."""

import re

from couldfail.languages.tests import Assertion, TestCase

_WAS_CALLED = re.compile(
    r"([\w$.]+?)(?:\.(?:assert_(?:called|awaited|any_|has_)|called|call_(?:count|args)|callCount|mock\.(?:call|last))"
    r"|\)\.(?:toHaveBeen\w*Called|toBeCalled|to\.have\.been\.called))"
    r"|assert\.called\w*\(([\w$.]+)"
)
_MAKES_A_MOCK = re.compile(r"Mock\(|\b(patch|create_autospec|spyOn|fn|stub|spy|fake)\b|mock\.method")
_ONLY_ON_MOCKS = re.compile(r"\.assert_|\)\.to")


def is_called_by_the_test(assertion: Assertion, test: TestCase) -> bool:
    if not (found := _WAS_CALLED.search(assertion.text)):
        return False
    if not _ONLY_ON_MOCKS.search(assertion.text) and not _MAKES_A_MOCK.search(test.body):
        return False
    mock = re.escape(found[1] or found[2])
    # A patch or a spy is called under the name of what it replaced.
    replaced = r"""(?:patch|object|spyOn|stub|spy|method)\((?:[\w$.]+, ?)?['"](?:[\w.]+\.)?([\w$]+)['"]"""
    aliases = re.findall(rf"\b{mock} ?= ?[\w$.]*{replaced}|{replaced}.*\) as {mock}\b", test.body)
    names = [rf"(?<![\w$.]){mock}", *(rf"\.{re.escape(one or other)}" for one, other in aliases)]
    return bool(re.search(rf"({'|'.join(names)})\(", _outside_callbacks(test.body)))


def _outside_callbacks(body: str) -> str:
    """A call inside a callback is one that the code under test makes."""
    if not body.startswith("{"):
        return re.sub(r"(?m)\blambda\b.*|^( *)(async )?(def|class) .*(\n\1 .*|\n$)*", "", body)
    kept, depth = [], 0
    for letter in body.partition("\n")[0]:  # the later lines are its helpers
        depth += (letter == "{") - (letter == "}")
        kept.append(letter if depth == 1 else "")
    return re.sub(r"=>[^})]*", "", "".join(kept))
