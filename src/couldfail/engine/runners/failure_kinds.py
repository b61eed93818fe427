"""Why a test failed, in terms that hold for every language."""

import re
from typing import Literal

FailureKind = Literal[
    "assertion",
    "fail_call",  # the test or its framework declared a failure, as `pytest.fail` and `pytest.raises` do
    "missing_module",
    "missing_import",  # the module is there, but does not export the name
    "missing_name",  # a bare name is not defined
    "missing_member",  # a module or a class lacks it
    "missing_attribute",  # a value lacks it, which may also mean that the value is wrong
    "wrong_type",  # or wrong arguments
    "rejected",  # the code refused its input on purpose
    "build",
    "hang",
    "other",
]

FAILED_EXPECTATION: frozenset[FailureKind] = frozenset({"assertion", "fail_call"})
FAILED_IMPORT: frozenset[FailureKind] = frozenset({"missing_module", "missing_import"})
UNDEFINED: frozenset[FailureKind] = FAILED_IMPORT | {"missing_name"}
MISSING: frozenset[FailureKind] = UNDEFINED | {"missing_member", "missing_attribute"}

# Mostly Python's names. Other languages share some, such as JavaScript's TypeError and Ruby's NameError.
_BY_EXCEPTION: dict[str, FailureKind] = {
    "AssertionError": "assertion",
    "Failed": "fail_call",
    "ModuleNotFoundError": "missing_module",
    "ImportError": "missing_import",
    "NameError": "missing_name",
    "AttributeError": "missing_attribute",
    "TypeError": "wrong_type",
    "ValueError": "rejected",
    "SystemExit": "rejected",
    "NotImplementedError": "rejected",
    "SyntaxError": "build",
    "Hang": "hang",  # raised by the probe
}
_WRONG_ARGUMENTS = re.compile(r"(\w+)\(\) (missing \d+ required|takes|got an unexpected|got multiple)")


def kind_of_exception(name: str, message: str) -> FailureKind:
    kind = _BY_EXCEPTION.get(name, "other")
    if kind == "missing_attribute" and message.startswith(("module ", "type object ", "<module")):
        return "missing_member"
    return kind


def missing_names(kind: FailureKind, message: str) -> tuple[str, ...]:
    """Return the names that a failure may be about: each part of each dotted name that its message quotes."""
    if kind not in MISSING and kind != "wrong_type":
        return ()
    return tuple(part for name in re.findall(r"'([\w.]+)'", message) for part in name.split("."))


def miscalled_function(kind: FailureKind, message: str) -> str:
    """Return the function that was called with the wrong arguments, or "" for any other failure."""
    found = _WRONG_ARGUMENTS.search(message) if kind == "wrong_type" else None
    return found[1] if found else ""
