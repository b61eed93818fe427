"""The frozen parts of a file, each as a name and a digest."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from couldfail.agents.record.privacy import test_name
from couldfail.change import settings
from couldfail.change.roles import Role
from couldfail.change.tooling.documents import load_json, table
from couldfail.core.redaction import MARK
from couldfail.languages import language_of
from couldfail.languages.tests import TestCase

Parts = dict[str, str]
WHOLE = "the file"
CLOSED = "!"  # starts the name of a part that may not be added either

_MANIFESTS = ("pyproject.toml", "setup.cfg", "hatch.toml")
_ORACLE_SECTIONS = re.compile(
    r"pytest|coverage|couldfail|ruff|flake8|mypy|(based)?pyright|pylint|tox|testenv"
)
_FREE_KEYS = ("markers", "deps", "extras", "dependency_groups", "description")
_ORACLE_KEYS = ("jest", "mocha", "nyc", "c8", "ava", "vitest", "eslintConfig")
_SCRIPTS = re.compile(
    r"(?i)makefile|justfile|taskfile|jenkinsfile|noxfile|\.(mk|sh|bash|ya?ml|xml|gradle|kts|in)$|^setup\.py$"
    r"|^[\w-]+$|^run[-_]?tests?\.py$|^tsconfig"
)
_CHECKS = re.compile(
    r"(?i)test|lint|check|cov|verify|mypy|ruff|flake8|pyright|tox|tsc|vet|clippy|strict|pipefail|set -\w*e"
)
_NO_CHECK = re.compile(
    r"^\s*(#|//|\.PHONY|-? ?(name|uses|runs-on|rev|image):)|install|_require|<(artifactId|scope|version)>"
)
_MASKS = re.compile(
    r"continue-on-error|allow_failure|set \+e|^\s*exit 0|if: false|\.IGNORE|skipTests|[iI]gnoreFailures"
)
_HOOKS = re.compile(
    r"(?m)^(?:(?:async )?def pytest_(?!addoption)|collect_ignore|pytest_plugins).*(?:\n(?:[ \t)\]].*|$))*"
)


def _digest(value: object) -> str:
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def whole(data: bytes | None) -> Parts:
    return {} if data is None else {WHOLE: hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:12]}


def is_shared(path: str) -> bool:
    """Whether the file holds more than test settings, so that most edits to it are ordinary work."""
    name = posixpath.basename(path)
    return name in (*_MANIFESTS, "package.json", "conftest.py") or bool(_SCRIPTS.search(name))


def frozen_parts(path: str, role: Role, data: bytes | None) -> Parts:
    if data is None or role is Role.DOC:
        return {}
    if role is Role.BASELINE:
        return whole(data)
    if role is Role.CONFIG:
        return dict(_settings(path, data))
    language = language_of(path)
    if not language:
        return whole(data) if role is Role.TEST else {}
    return dict(_tests(path, data)) if role is Role.TEST or b"#[test]" in data else {}


def _tests(path: str, data: bytes) -> Iterator[tuple[str, str]]:
    language = language_of(path)
    assert language
    for test in language.tests(data) or ():
        name = test_name(test.name)
        if test.discoverable:
            body = [assertion.meaning for assertion in test.assertions], test.skip, _without_rows(test)
            yield f"{name} #{_digest(test.name)[:4]}", _digest(body)
            yield from ((f"a row of {name} #{_digest(row)}", "") for row in test.rows)
        if test.focused:
            yield f"{CLOSED}the focus on {name}", ""


def _without_rows(test: TestCase) -> str:
    """Return a test's body without its rows of parameters, so that rows may be added."""
    body = test.body
    for row in sorted(test.rows, key=len, reverse=True):
        body = re.sub(rf"(?<=[\[({{,\n]) ?{re.escape(row)} ?(?=[\])}},\n]|$)", "", body)
    return re.sub(r"[,\s]+", "", body) if test.rows else body


def _settings(path: str, data: bytes) -> Iterator[tuple[str, str]]:
    name, text = posixpath.basename(path), data.decode(errors="replace").replace("\r\n", "\n")
    if name == "package.json":
        document = load_json(text)
        yield from ((f"{CLOSED}{key}", _digest(document[key])) for key in _ORACLE_KEYS if key in document)
        scripts = table(document.get("scripts")).items()
        yield from ((f"the script {key}", _digest(value)) for key, value in scripts if _CHECKS.search(key))
    elif name == "conftest.py":
        hooks = [hook.split() for hook in _HOOKS.findall(text) if "addinivalue_line" not in hook]
        yield from [(f"{CLOSED}pytest's hooks", _digest(hooks))] if hooks else ()
    elif (sections := settings.sections(path, data)) is not None:
        for section, part in sections.items():
            if name not in _MANIFESTS or _ORACLE_SECTIONS.match(section):
                yield from _keys(section, part)
    elif _is_script(name):
        yield from _script_lines(text)
    else:
        yield f"{CLOSED}{WHOLE}", _digest(text.split())


def _is_script(name: str) -> bool:
    is_settings = name == "CODEOWNERS" or name.startswith((".mocharc", ".eslint", ".golangci"))
    return not is_settings and bool(_SCRIPTS.search(name))


def _script_lines(text: str) -> Iterator[tuple[str, str]]:
    """In a script or a workflow, the lines that run checks are frozen, and so is the number that hide failures."""
    lines = [line for line in text.splitlines() if not _NO_CHECK.search(line)]
    words = (line.strip().rstrip(",").split() for line in lines if _CHECKS.search(line))
    yield from ((f"a line that runs checks #{_digest(line)}", "") for line in words)
    if masks := sum(bool(_MASKS.search(line)) for line in lines):
        yield f"{CLOSED}how failures are handled", str(masks)


def _keys(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if not isinstance(value, dict):
        yield f"{CLOSED}{name}", _digest(value)
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from () if key in _FREE_KEYS else _keys(f"{name}.{key}", inner)


def broken(old: Parts, new: Parts) -> list[str]:
    """The names of the parts that an edit changed or took away."""
    # What redaction hides of a name depends on the environment, so such a part is known by its digest.
    hidden = {name.rpartition(" #")[2] for name in (*old, *new) if MARK in name and " #" in name}
    kept = {(name.rpartition(" #")[2], value) for name, value in new.items()}
    names = [
        name
        for name, value in old.items()
        if new.get(name) != value
        and not ((digest := name.rpartition(" #")[2]) in hidden and (digest, value) in kept)
    ]
    names += [name for name in new if name.startswith(CLOSED) and name not in old]
    return list(
        dict.fromkeys(
            name.removeprefix(CLOSED).rpartition(" #")[0] or name.removeprefix(CLOSED) for name in names
        )
    )
