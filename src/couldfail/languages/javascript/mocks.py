"""Finds the mocks that a test file puts in place, and edits the file so that they have no effect."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from couldfail.languages.trees import Node, Tree, parse

_OF_MODULE = re.compile(r"(vi|vitest|jest)\.(mock|doMock|unstable_mockModule)|(\w+\.)?mock\.module")
_OF_METHOD = re.compile(r"((vi|vitest|jest)\.)?spyOn|(\w+\.)?mock\.method|(sinon|sandbox)\.stub")
_STRING = re.compile(r"""["'`]([^"'`]+)["'`]""")

# A test goes on to give its mock some behaviour. The real function takes those calls, and does nothing with them.
_PRELUDE = """
// @ts-nocheck
const couldfailUndone = () => function () {};
for (const name of `mockImplementation mockReturnValue mockResolvedValue mockRejectedValue mockReturnThis mockName
    mockClear mockReset mockRestore returns resolves rejects callsFake restore`.split(/\\s+/)) {
  const ignore = { value() { return this; }, configurable: true, writable: true };
  Object.defineProperties(Function.prototype, { [name]: ignore, [`${name}Once`]: ignore });
}
"""


class Mock(NamedTuple):
    """A mocked module, or a replaced method."""

    module: str  # as the test file names it; for a method, the module from which its owner comes
    method: str
    callee: tuple[int, int]  # where `vi.mock` or the like stands in the file's text


def read(data: bytes) -> Tree | None:
    return parse(data, "tsx", "typescript", "javascript")


def imports(data: bytes) -> dict[str, set[str]]:
    """The modules that a file imports or requires, each with the names that this binds."""
    found: dict[str, set[str]] = {}
    tree = read(data)
    for node in tree.all("import_statement", "call_expression") if tree else ():
        if node.kind == "import_statement" and not node.text.startswith("import type "):
            found.setdefault(_specifier(node.field("source")), set()).update(node.names)
        elif node.word("function") in ("require", "import") and node.arguments:
            bound = next(
                (each.field("name") for each in node.ancestors if each.kind == "variable_declarator"), None
            )
            found.setdefault(_specifier(node.arguments[0]), set()).update(bound.names if bound else ())
    return found


def made_from(data: bytes, names: set[str]) -> set[str]:
    """The variables and fields that hold an instance made from these names, as in `client = new Stripe(key)`."""
    made = re.findall(
        r"([\w$]+)(?:\s*:\s*[\w.]+)?\s*=\s*(?:new )?([\w$]+)[\w$.]*\(", data.decode(errors="replace")
    )
    return {holder for holder, maker in made if maker in names}


def _specifier(node: Node | None) -> str:
    return quoted[1] if node and (quoted := _STRING.search(node.text)) else ""


def mocks(data: bytes) -> Iterator[Mock]:
    tree = read(data)
    for call in tree.all("call_expression") if tree else ():
        callee, arguments = call.field("function"), call.arguments
        if not callee or not arguments:
            continue
        if _OF_MODULE.fullmatch(callee.text):
            yield Mock(_specifier(arguments[0]), "", (callee.start, callee.end))
        elif _OF_METHOD.fullmatch(callee.text) and len(arguments) > 1:
            owner = re.split(r"[^\w$]", arguments[0].text)[0]
            module = next((name for name, bound in imports(data).items() if owner in bound), "")
            yield Mock(module, _specifier(arguments[1]), (callee.start, callee.end))


def without(data: bytes, undone: Sequence[Mock]) -> bytes:
    tree = read(data)
    assert tree
    text = tree.text
    for start, end in sorted((mock.callee for mock in undone), reverse=True):
        text = f"{text[:start]}couldfailUndone{text[end:]}"
    # The comments at the top may choose the test's environment, and must stay there.
    head = re.match(r"(?s)(?:#![^\n]*|\s|//[^\n]*|/\*.*?\*/)*", text)
    assert head
    return f"{head[0]}{_PRELUDE}{text[head.end() :]}".encode()
