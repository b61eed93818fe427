"""Reads the errors that Node's probe saw, and finds which changed code runs with which mocks."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from couldfail.change.files import Change, cached_on_change
from couldfail.change.roles import Role
from couldfail.change.versions import Version
from couldfail.core.ecosystems import JAVASCRIPT
from couldfail.core.model import Location
from couldfail.engine.runners.base import Run, Site, file_of
from couldfail.engine.runners.observations import Observation
from couldfail.engine.runners.observers import Handler, MockUse, Undoing
from couldfail.languages.base import Statement
from couldfail.languages.javascript import calls, handlers, mocks

_SERVICE = re.compile(
    r"(node:)?(https?|net|child_process)$|(axios|got|ky|undici|node-fetch|cross-fetch|superagent|ws|execa|nodemailer"
    r"|stripe|twilio|resend|openai|redis|ioredis|firebase(-admin)?|googleapis|aws-sdk|octokit)(/|$)"
    r"|@(aws-sdk|azure|google-cloud|anthropic-ai|supabase|octokit|slack|sendgrid)/"
)
_FETCHES = re.compile(r"(?<![\w$.])fetch\(")
_REQUESTS = re.compile(r"(?<![\w$.])(fetch|axios(\.\w+)?)(?=[(<])")
_INTERCEPTS = re.compile(
    rb"""\bfetch\s*=[^=]|\.fetch as\b|["'](fetch|nock|msw(/node)?|[\w-]*fetch-mock)["']"""
)
_MAY_MOCK = re.compile(rb"(?i)mock|spyOn|stub|fetch|nock|msw")
_EXPECTS_ERRORS = re.compile(rb"\b(toThrow\w*|rejects|throws?|catch)\b")
_NOT_CALLABLE = re.compile(r"([\w$]+)\)?(\(\.\.\.\))? is not (a function|a constructor|(async )?iterable)")
_OF_UNDEFINED = re.compile(r"Cannot read properties of undefined \(reading '([\w$]+)'\)")
_OF_SET_UP = re.compile(
    r"\b(undefined|null|window|document|navigator|(local|session)Storage|matchMedia|\w+Observer|Audio\w*"
    r"|Notification|indexedDB|crypto|(Invalid|parse) URL)\b"
)
_COMMON_METHODS = re.compile(
    r"map|filter|forEach|reduce|find|some|every|includes|slice|join|sort|push|trim|split|replace|startsWith"
    r"|to(Lower|Upper)Case|toFixed|then"
)


class JavaScriptErrors:
    def handler(self, change: Change, raised: Observation, tests: set[str]) -> Handler | None:
        for frame in (raised.at, *raised.callers):
            if change.role(frame.path) is not Role.SOURCE:
                break
            if line := handlers.around(change.read("new", frame.path) or b"", frame.line):
                return Handler(Location(frame.path, line))
        # After an `await` the callers are gone. But the tests passed, so if they catch nothing, the source did.
        files = (change.read("new", file) or b"" for file in set(map(file_of, tests)))
        return None if any(map(_EXPECTS_ERRORS.search, files)) else Handler(raised.at)

    def is_certain(self, raised: Observation) -> bool:
        absent = _NOT_CALLABLE.search(raised.message)
        is_wrong_name = absent and "iterable" not in absent[3] and not _COMMON_METHODS.fullmatch(absent[1])
        return (
            raised.error == "ReferenceError" or bool(is_wrong_name) or "constant variable" in raised.message
        )

    def is_about_set_up(self, raised: Observation) -> bool:
        return bool(_OF_SET_UP.search(raised.message))


class JavaScriptMocks:
    def uses(self, change: Change, suite: Run) -> list[MockUse]:
        found: list[MockUse] = []
        for path, edits in change.edits.items():
            by_file: dict[str, dict[Statement, set[str]]] = {}
            for statement in edits.statements:
                reach = suite.reach.get(Site(path, statement.spot))
                for test in reach.watchers if reach and statement.function else ():
                    by_file.setdefault(file_of(test), {}).setdefault(statement, set()).add(test)
            for file, statements in by_file.items():
                found += _uses(change, path, file, statements)
        return found

    def misfits(self, change: Change, run: Run, uses: Sequence[MockUse]) -> Iterator[Observation]:
        for path, line, home in sorted(
            {(use.at.path, use.at.line, use.home) for use in uses if use.is_direct and use.home}
        ):
            source, real = change.read("new", path) or b"", change.read("new", home) or b""
            last = max(each.end_line for each in change.edits[path].statements if each.line == line)
            for at, fault in calls.misfits(
                source, range(line, last + 1), imported_by(change, path)[home], real
            ):
                yield Observation("misfit", Location(path, at), message=fault, subject=home)

    def undoing(self, change: Change, uses: Sequence[MockUse]) -> Undoing:
        edits, targets = [], {use.target for use in uses}
        for file in sorted({file_of(test) for use in uses for test in use.tests}):
            data = change.read("new", file) or b""
            undone = [mock for mock in mocks.mocks(data) if _target(change, file, mock) in targets]
            edits.append(Version(file, change.paths("new")[file].mode, mocks.without(data, undone)))
        return Undoing(tuple(sorted(targets)), edits)

    def is_drift(self, change: Change, raised: Observation, uses: Sequence[MockUse], run: Run) -> bool:
        source = (change.read("new", raised.at.path) or b"").decode(errors="replace")
        real = "\n".join(
            (change.read("new", use.home) or b"").decode(errors="replace") for use in uses if use.home
        )
        is_offline = not run.blocked and not any(use.is_service for use in uses)
        if absent := _NOT_CALLABLE.search(raised.message):
            if "iterable" in absent[3] or _COMMON_METHODS.fullmatch(absent[1]):
                return is_offline and bool(real) and not _has_hooks(source)
            # Outside its provider, a hook gives an empty default.
            return not _has_hooks(source) or (
                bool(real) and not _mentions(real, absent[1]) and all(u.home for u in uses)
            )
        # In `result.data.id`, real data may lack a `result`. But no input makes up for a `data` that the code never sets.
        read = _OF_UNDEFINED.search(raised.message)
        line = source.splitlines()[raised.at.line - 1]
        owner = re.search(rf"(?<!env)\.([\w$]+)\.{re.escape(read[1])}\b", line) if read else None
        return bool(
            owner and is_offline and re.search(r"(return|=>)\s*\(?\{", real) and not _mentions(real, owner[1])
        )


def _has_hooks(source: str) -> bool:
    return bool(re.search(r"\buse[A-Z]\w*[(<]", source))


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", text))


def _resolve(change: Change, importer: str, specifier: str) -> str:
    """The project's file that an import means, or else the specifier itself."""
    stem = re.sub(r"\.[cm]?[jt]sx?$", "", specifier)
    if specifier.startswith("."):
        stems = [posixpath.normpath(posixpath.join(posixpath.dirname(importer), stem))]
    else:  # an alias such as `@/lib/mail` starts at some folder above
        rest = re.sub(r"^([@~#]/|[$#])", "", stem)
        above = [importer[: slash.end()] for slash in re.finditer("/", importer)][::-1]
        stems = [f"{top}{src}{rest}" for top in (*above, "") for src in ("src/", "")] if "/" in stem else []
    names = (
        f"{each}{index}{suffix}"
        for each in stems
        for index in ("", "/index")
        for suffix in JAVASCRIPT.suffixes
    )
    return next((name for name in names if name in change.paths("new")), specifier)


@cached_on_change
def imported_by(change: Change, path: str) -> dict[str, set[str]]:
    """The names that a file binds, by the file or the package from which they come."""
    imports = mocks.imports(change.read("new", path) or b"")
    return {_resolve(change, path, specifier): names for specifier, names in imports.items()}


def _target(change: Change, file: str, mock: mocks.Mock) -> str:
    module = _resolve(change, file, mock.module)
    return f"{mock.method} of {module}" if mock.method else module


def _is_service(change: Change, module: str) -> bool:
    if (data := change.read("new", module) if module in change.paths("new") else None) is None:
        return bool(_SERVICE.match(module))
    return bool(_FETCHES.search(data.decode(errors="replace"))) or any(
        map(_SERVICE.match, mocks.imports(data))
    )


def _uses(
    change: Change, path: str, file: str, statements: Mapping[Statement, set[str]]
) -> Iterator[MockUse]:
    """The uses that some statements of one source file make of one test file's mocks."""
    data, source = change.read("new", file) or b"", change.read("new", path) or b""
    if not _MAY_MOCK.search(data):
        return
    imported = imported_by(change, path)
    for mock in mocks.mocks(data):
        if (module := _resolve(change, file, mock.module)) not in imported:
            continue
        names = {mock.method} if mock.method else imported[module] | mocks.made_from(source, imported[module])
        target, is_service = _target(change, file, mock), _is_service(change, module)
        home = module if module in change.paths("new") else ""
        for statement, tests in statements.items():
            if statement.function and any(_mentions(statement.function.text, name) for name in names):
                is_direct = any(_mentions(statement.code, name) for name in names)
                at = Location(path, statement.line)
                yield MockUse(at, target, frozenset(tests), home, is_service, is_direct, can_undo=True)
    for statement, tests in statements.items() if _INTERCEPTS.search(data) else ():
        if call := _REQUESTS.search(statement.code):
            yield MockUse(Location(path, statement.line), call[0], frozenset(tests), is_service=True)
