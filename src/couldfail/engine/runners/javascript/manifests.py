"""Reads package.json."""

import json
import re
from fnmatch import fnmatch
from typing import Any

from couldfail.core.text import decode_leniently

Manifest = dict[str, Any]

TEST_SCRIPTS = ("test", "test:unit", "unit")
_RUNNER_KEYS = ("jest", "mocha", "nyc", "c8", "vitest")
_CALLED = re.compile(r"\b(?:npm-run-all|run-[sp]|npm|pnpm|yarn|bun run)\b([^&|;]*)")


def load(text: str) -> Manifest:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def _table(manifest: Manifest, key: str) -> dict[str, str]:
    found = manifest.get(key)
    return {name: str(value) for name, value in found.items()} if isinstance(found, dict) else {}


def scripts(manifest: Manifest) -> dict[str, str]:
    return _table(manifest, "scripts")


def has_script(manifest: Manifest, name: str) -> bool:
    return "no test specified" not in scripts(manifest).get(name, "no test specified")


def whole_script(manifest: Manifest, name: str) -> str:
    """Return the text of a script, with that of the scripts that run before it, after it, or from it."""
    table, names = scripts(manifest), [name]
    for each in names:
        called = re.findall(r"[\w:*-]+", " ".join(_CALLED.findall(table.get(each, ""))))
        patterns = (f"pre{each}", f"post{each}", *called)
        names += [other for other in table if other not in names and any(fnmatch(other, p) for p in patterns)]
    return "\n".join(table.get(each, "") for each in names)


def dependencies(manifest: Manifest) -> set[str]:
    return {
        name
        for key in ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
        for name in _table(manifest, key)
    }


def entry_points(manifest: Manifest) -> list[str]:
    """Return the files, or patterns for files, that a package offers to those who install it."""
    found: list[str] = []
    pending = [manifest.get(key) for key in ("main", "module", "types", "bin", "exports")]
    for value in pending:
        if isinstance(value, str):
            found.append(value)
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
    return found


def is_published(manifest: Manifest) -> bool:
    """`npm init` gives any application a name, a version and a `main`, so those are not enough."""
    signs = {"files", "exports", "bin", "types", "publishConfig", "peerDependencies", "repository"}
    return (
        not manifest.get("private")
        and {"name", "version"} <= manifest.keys()
        and bool(signs & manifest.keys())
    )


def has_tests(manifest: Manifest) -> bool:
    return any(has_script(manifest, name) for name in TEST_SCRIPTS) or bool(
        dependencies(manifest) & {*_RUNNER_KEYS, "@playwright/test"}
    )


def oracle(data: bytes | None) -> list[object]:
    """The parts that can alter a test run."""
    manifest = load(decode_leniently(data or b""))
    own = {
        name: text
        for name, text in scripts(manifest).items()
        if re.search(r"test|unit|spec|cov|check|e2e", name)
    }
    return [own, *(manifest.get(key) for key in _RUNNER_KEYS)]
