"""What tools leave in a project. It is no part of a change, even where the project forgot to ignore it."""

CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", "htmlcov"}
    | {".DS_Store", ".coverage", ".benchmarks"}
)
PACKAGES = "node_modules"
SCRATCH_PREFIX = "couldfail-run-"  # TMPDIR may lie inside the work tree
_TEMPORARY_CACHES = (
    "jest",
    "tsx-",
    "node-compile-cache",
    "v8-compile-cache",
    "playwright-transform-cache",
    "vitest-waiting-",
)


def is_temporary_cache(name: str) -> bool:
    """Whether a folder in TMPDIR is one where a tool keeps compiled code."""
    return name.startswith(_TEMPORARY_CACHES)


def is_litter(name: str) -> bool:
    return name in CACHES or name.endswith(".pyc") or name.startswith((".coverage.", SCRATCH_PREFIX))


def is_installed(name: str) -> bool:
    return name == PACKAGES or name.endswith(".egg-info")
