"""Runs Python starts through the probe's script, and tells a fault of the code from a want of settings."""

import json
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec

from couldfail.core.model import Location
from couldfail.engine.runners.python import shadow
from couldfail.engine.runners.python.modules import Modules
from couldfail.engine.runners.python.runner import PythonRunner
from couldfail.engine.runners.starts import Failure, Start
from couldfail.probe.starting import MARK

_MISTAKES = ("NameError", "UnboundLocalError", "AttributeError", "TypeError")
# Libraries that check a class, a route, a pattern or an option as it is defined, and how they refuse one.
_DEFINERS = re.compile(
    r"(dataclasses|enum|typing|re|sre_\w+|argparse|attr|click|typer|fastapi|flask"
    r"|(starlette|werkzeug)\.routing|pydantic\._internal|sqlalchemy\.orm)(\.|$)"
)
_REFUSALS = re.compile(
    r"(Value|Assertion|Pattern|Argument|FastAPI|InvalidRequest|Pydantic(User|SchemaGeneration))Error|error"
)
# What an unset variable leads to.
_UNSET = re.compile(r"None|is not a valid")


class _Ending(msgspec.Struct):
    number: int
    error: str = ""
    message: str = ""
    missing: str = ""  # the module that was not found
    raiser: str = ""  # the module that raised it
    places: list[tuple[str, int]] = []


@dataclass
class PythonStarter:
    runner: PythonRunner
    modules: Modules
    starts: Sequence[Start]
    variables: Mapping[str, str]
    older: str | None = None  # another interpreter, which borrows the usual one's packages

    @property
    def control(self) -> "PythonStarter | None":
        return replace(self, older=None) if self.older else None

    def command(self, starts: Sequence[Start], seconds: float) -> str:
        borrowed = self.runner.python.site_folders if self.older else []
        order = {"starts": [start.order for start in starts], "seconds": seconds, "borrowed": borrowed}
        python = [self.older, "-I", "-B"] if self.older else ["python"]
        python = ["env", *(f"{name}={value}" for name, value in self.variables.items()), *python]
        return shlex.join(
            [*python, str(self.runner.scratch / shadow.PROBE / "starting.py"), json.dumps(order)]
        )

    def read(self, starts: Sequence[Start], status: int, output: str) -> dict[Start, Failure | None]:
        rows = (row.removeprefix(MARK) for row in output.splitlines() if row.startswith(MARK))
        endings = (msgspec.json.decode(row, type=_Ending) for row in rows)
        return {starts[each.number]: self._failure(each) if each.error else None for each in endings}

    def _failure(self, ending: _Ending) -> Failure:
        own = [number for number, (path, _) in enumerate(ending.places) if path in self.modules.paths]
        below = [path for path, _ in ending.places[own[-1] + 1 if own else 0 :]]
        is_in_library = any(re.search(r"/(site|dist)-packages/", path) for path in below)
        if self.older:  # its control rules out all else, but the borrowed packages may not suit it
            is_standard = not ending.missing or ending.missing.partition(".")[0] in sys.stdlib_module_names
            is_fault = bool(own) and is_standard and not is_in_library
        else:
            is_fault = self._is_fault(ending, is_own=bool(own) and not below, is_in_library=is_in_library)
        frames = [Location(*ending.places[number]) for number in own]
        return Failure(f"{ending.error}: {ending.message}", frames, is_fault)

    def _is_fault(self, ending: _Ending, *, is_own: bool, is_in_library: bool) -> bool:
        if ending.error == "ModuleNotFoundError":
            is_by_name = ending.raiser.startswith("importlib")  # as a framework loads what its settings list
            return (is_by_name or not is_in_library) and self.modules.should_exist(ending.missing)
        if ending.error == "ImportError" and ending.raiser == "django.utils.module_loading":
            return True  # a dotted path in the settings names nothing
        if ending.error == "ImportError":
            return not is_in_library and ending.message.startswith("cannot import name")
        if ending.error == "SystemCheckError":  # Django's
            return True
        if _UNSET.search(ending.message) and ending.error != "FastAPIError":
            return False
        if _DEFINERS.match(ending.raiser) and not is_own:
            return ending.error in _MISTAKES or bool(_REFUSALS.fullmatch(ending.error))
        # The probe's script raises when the function that a command names is missing.
        return ending.error in _MISTAKES and (is_own or ending.raiser == "__main__")
