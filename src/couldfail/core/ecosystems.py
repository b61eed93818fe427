"""The families of languages and tools that a repository's packages belong to."""

import posixpath
from typing import NamedTuple


class Ecosystem(NamedTuple):
    name: str
    manifests: tuple[str, ...]  # each marks the folder of a package
    suffixes: tuple[str, ...]
    runners: tuple[str, ...]
    has_toolchain: bool = False  # the engine has a folder of this name in `runners`
    has_inline_tests: bool = False  # source files may hold their own tests


PYTHON = Ecosystem(
    "python",
    ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "manage.py"),
    (".py", ".pyi", ".pyx"),
    ("pytest", "unittest", "tox", "nox", "django"),
    has_toolchain=True,
)
JAVASCRIPT = Ecosystem(
    "javascript",
    ("package.json",),
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".css", ".scss"),
    ("jest", "vitest", "mocha", "node", "bun", "playwright"),
    has_toolchain=True,
)
ECOSYSTEMS = (
    PYTHON,
    JAVASCRIPT,
    Ecosystem("go", ("go.mod",), (".go",), ("go", "gotestsum"), has_toolchain=True),
    Ecosystem(
        "rust", ("Cargo.toml",), (".rs",), ("cargo", "nextest"), has_toolchain=True, has_inline_tests=True
    ),
    Ecosystem("java", ("pom.xml", "build.gradle", "build.gradle.kts"), (".java", ".kt"), ("maven", "gradle")),
    Ecosystem("ruby", ("Gemfile",), (".rb",), ("rspec", "minitest")),
    Ecosystem("php", ("composer.json",), (".php",), ("phpunit",)),
)
BY_NAME = {each.name: each for each in ECOSYSTEMS}
INLINE_TEST_SUFFIXES = tuple(
    suffix for each in ECOSYSTEMS if each.has_inline_tests for suffix in each.suffixes
)


def of_file(path: str) -> Ecosystem | None:
    name = posixpath.basename(path)
    return next((each for each in ECOSYSTEMS if name.endswith(each.suffixes) or name in each.manifests), None)
