"""The families of languages and tools that a repository's packages belong to."""

import posixpath
from typing import NamedTuple


class Ecosystem(NamedTuple):
    name: str
    manifests: tuple[str, ...]  # each marks the folder of a package
    suffixes: tuple[str, ...]
    runners: tuple[str, ...]


PYTHON = Ecosystem(
    "python",
    ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py"),
    (".py", ".pyi", ".pyx"),
    ("pytest", "unittest", "tox", "nox", "django"),
)
JAVASCRIPT = Ecosystem(
    "javascript",
    ("package.json",),
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".css", ".scss"),
    ("jest", "vitest", "mocha", "node", "bun"),
)
GO = Ecosystem("go", ("go.mod",), (".go",), ("go", "gotestsum"))
RUST = Ecosystem("rust", ("Cargo.toml",), (".rs",), ("cargo", "nextest"))
ECOSYSTEMS = (
    PYTHON,
    JAVASCRIPT,
    GO,
    RUST,
    Ecosystem("java", ("pom.xml", "build.gradle", "build.gradle.kts"), (".java", ".kt"), ("maven", "gradle")),
    Ecosystem("ruby", ("Gemfile",), (".rb",), ("rspec", "minitest")),
    Ecosystem("php", ("composer.json",), (".php",), ("phpunit",)),
)


def of_file(path: str) -> Ecosystem | None:
    name = posixpath.basename(path)
    return next((each for each in ECOSYSTEMS if name.endswith(each.suffixes) or name in each.manifests), None)
