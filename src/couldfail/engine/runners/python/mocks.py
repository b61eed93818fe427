"""Reads what Python's probe saw of errors and of mocks."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.model import Location
from couldfail.engine.runners.base import Run, Site
from couldfail.engine.runners.observations import Observation
from couldfail.engine.runners.observers import Handler, MockUse, Undoing
from couldfail.languages.python import calls, handlers

_SERVICES = (
    r"requests|httpx|aiohttp|urllib3|urllib(\.request| import request)|http\.client|socket|websockets?|grpc|subprocess"
    r"|smtplib|imaplib|ftplib|paramiko|boto3|botocore|azure|google\.(cloud|genai)|googleapiclient|firebase_admin"
    r"|stripe|twilio|sendgrid|resend|slack_sdk|openai|anthropic|litellm|ollama|supabase|redis|pymongo|docker|github"
)
_IS_SERVICE = re.compile(rf"({_SERVICES})\b")
_IMPORTS_SERVICE = re.compile(rf"(?m)^\s*(import|from) ({_SERVICES})\b".encode())
# These answer in a service's place, below any object that the code names.
_INTERCEPTS = re.compile(
    rb"\b(respx|requests_mock|httpx_mock|aioresponses|httpretty|MockTransport|responses\.(add|activate|get|post))\b"
)
_REQUESTS = re.compile(
    r"(?i)\b(requests|httpx|\w*(client|session))\.(get|post|put|patch|delete|request)\(|\burlopen\("
)
_WRONG_CALL = re.compile(
    r"unexpected keyword argument|required (positional|keyword-only) argument|positional arguments? but"
    r"|takes no (keyword )?arguments|multiple values for|is not callable|can't be used in 'await'|can't be awaited"
)
_NO_ATTRIBUTE = re.compile(r"has no attribute '(\w+)'")
_COMMON_ATTRIBUTES = {name for kind in (str, dict, list) for name in dir(kind)}
_OF_SET_UP = re.compile(r"NoneType|Mock|SimpleNamespace|\b_?(Fake|fake_|Stub|Dummy)|<locals>|<lambda>")
_WRONG_SHAPE = re.compile(r"is not (subscriptable|iterable)|indices must be|values to unpack|cannot unpack")


class PythonErrors:
    def handler(self, change: Change, raised: Observation, tests: set[str]) -> Handler | None:
        for frame in (raised.at, *raised.callers):
            if change.role(frame.path) is not Role.SOURCE:
                break
            for line, classes in handlers.around(change.read("new", frame.path) or b"", frame.line):
                if classes & {raised.error, "Exception", "BaseException"}:
                    return Handler(Location(frame.path, line), raised.error in classes)
        return None

    def is_certain(self, raised: Observation) -> bool:
        if absent := _NO_ATTRIBUTE.search(raised.message):
            return absent[1] not in _COMMON_ATTRIBUTES
        return raised.error in ("NameError", "UnboundLocalError") or bool(_WRONG_CALL.search(raised.message))

    def is_about_set_up(self, raised: Observation) -> bool:
        return bool(_OF_SET_UP.search(raised.message))


class PythonMocks:
    def uses(self, change: Change, suite: Run) -> list[MockUse]:
        tests: dict[tuple[Location, str, str, str], set[str]] = {}
        for seen in suite.observations:
            if seen.kind in ("mocked", "patched"):
                tests.setdefault((seen.at, seen.kind, seen.subject, seen.home), set()).add(seen.test)
        uses = [
            MockUse(
                at,
                subject,
                frozenset(names),
                home=home if home.endswith(".py") else "",
                is_service=_is_service(change, home),
                is_direct=kind == "mocked",
                can_undo=kind == "patched" and home.endswith(".py"),
            )
            for (at, kind, subject, home), names in tests.items()
        ]
        return [*uses, *_of_unloaded_classes(change, suite), *_intercepted(change, suite)]

    def misfits(self, change: Change, run: Run, uses: Sequence[MockUse]) -> list[Observation]:
        awaited = (
            replace(seen, message=f"{seen.subject}() is not async, and its result is awaited")
            for seen in run.observations
            if seen.kind == "synchronous" and _is_awaited_in_vain(change, seen)
        )
        return [*(seen for seen in run.observations if seen.kind == "misfit"), *awaited]

    def undoing(self, change: Change, uses: Sequence[MockUse]) -> Undoing:
        return Undoing(tuple(sorted({use.target for use in uses})))

    def is_drift(self, change: Change, raised: Observation, uses: Sequence[MockUse], run: Run) -> bool:
        if _OF_SET_UP.search(re.sub(r"NoneType(?=.*await)", "", raised.message)):
            return False
        if (handler := PythonErrors().handler(change, raised, set())) and handler.is_deliberate:
            return False
        if _WRONG_CALL.search(raised.message):
            return True
        # Without its network or its settings, a client may give a result of any shape.
        if any(use.is_service for use in uses):
            return False
        if raised.error == "KeyError":  # or else the test's made-up input is not among the real data
            key = re.compile(
                rf"""["']{re.escape(raised.message)}["']|\b{re.escape(raised.message)}=""".encode()
            )
            line = (change.read("new", raised.at.path) or b"").splitlines()[raised.at.line - 1]
            is_known = any(key.search(change.read("new", use.home) or b"") for use in uses)
            return (
                bool(re.search(rb"\[(%b)\]" % key.pattern, line))
                and not is_known
                and _builds_dicts(change, uses)
            )
        return bool(_NO_ATTRIBUTE.search(raised.message) or _WRONG_SHAPE.search(raised.message))


def _is_awaited_in_vain(change: Change, seen: Observation) -> bool:
    line = (change.read("new", seen.at.path) or b"").splitlines()[seen.at.line - 1].decode(errors="replace")
    is_awaited = re.search(rf"\bawait ([\w.]+\.)?{re.escape(seen.subject.rpartition('.')[2])}\(", line)
    real = change.read("new", seen.home) if is_awaited and seen.home.endswith(".py") else None
    return bool(real and calls.is_never_awaitable(real, seen.subject))


def _builds_dicts(change: Change, uses: Sequence[MockUse]) -> bool:
    """Whether the real code writes out the keys of its results, and does not load them from somewhere."""
    return any(re.search(rb"""return \{\s*["']""", change.read("new", use.home) or b"") for use in uses)


def _is_service(change: Change, home: str) -> bool:
    if home.endswith(".py"):
        return bool(_IMPORTS_SERVICE.search(change.read("new", home) or b""))
    return bool(_IS_SERVICE.match(home))


def _of_unloaded_classes(change: Change, suite: Run) -> Iterator[MockUse]:
    """Fakes for a class of the project that no test imports. A sealed run can load it, to compare the two."""
    fakes = [seen for seen in suite.observations if seen.kind == "mocked" and seen.message]
    for name in {seen.message for seen in fakes}:
        files = change.files_containing([f"class {name}:", f"class {name}("], "*.py")
        if len(homes := [path for path in files if change.role(path) is Role.SOURCE]) == 1:
            module = re.sub(r"^(.*/)?src/|(/__init__)?\.py$", "", homes[0]).replace("/", ".")
            for seen in (each for each in fakes if each.message == name):
                yield MockUse(seen.at, f"{module}:{name}", frozenset([seen.test]), homes[0], can_undo=True)


def _intercepted(change: Change, suite: Run) -> Iterator[MockUse]:
    """Changed requests whose tests have a library answer them."""
    files = {file.path for file in change.with_role(Role.TEST) if _INTERCEPTS.search(file.data("new"))}
    for path, edits in change.edits.items() if files else ():
        for statement in edits.statements:
            reach, call = suite.reach.get(Site(path, statement.spot)), _REQUESTS.search(statement.code)
            if reach and call and _is_service(change, path):
                tests = frozenset(test for test in reach.tests if suite.tests[test].file in files)
                yield MockUse(Location(path, statement.line), call[0][:-1], tests, is_service=True)
