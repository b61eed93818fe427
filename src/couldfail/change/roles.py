"""Tells a file's role: source, or one of the parts of the oracle that judges it, or a doc."""

import os
import re
from collections.abc import Callable, Container, Sequence
from enum import StrEnum
from pathlib import PurePosixPath

from couldfail.core import clients
from couldfail.core.config import Config
from couldfail.languages import CODE_SUFFIXES, language_of


class Role(StrEnum):
    SOURCE = "source"
    TEST = "test"
    CONFIG = "config"  # of the runner, coverage, linters, CI and the build
    BASELINE = "baseline"
    DOC = "doc"

    @property
    def is_oracle(self) -> bool:
        return self in (Role.TEST, Role.CONFIG, Role.BASELINE)


_TEST_FOLDERS = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|(unit|integration|functional|e2e)[-_]?tests?|tests?_\w+)/"
    r"|^(testing|specs?|e2e)/"
)
_BASELINE = re.compile(
    r"(^|/)(__snapshots__|__screenshots__|([\w.-]+-)?snapshots?|testdata|goldens?|cassettes)/|\.(snap|ambr|golden)$|\.approved\."
)
_CONFIG = re.compile(
    r"""(^|/)(
        conftest\.py | \.?pytest\.(ini|toml) | tox\.(ini|toml) | noxfile\.py | setup\.(cfg|py)
      | pyproject\.toml | couldfail(-rules)?\.toml | done\.toml | hatch\.toml | \.coveragerc(\.toml)? | \.?codecov\.ya?ml
      | \.flake8 | \.?ruff\.toml | \.?mypy\.ini | pyrightconfig\.json | \.?pylintrc | \.pre-commit-config\.yaml
      | (GNUm|M|m)akefile | [\w.-]+\.mk | \.?[Jj]ustfile | Taskfile\.ya?ml | CODEOWNERS | MANIFEST\.in
      | \.gitlab-ci\.yml | \.travis\.yml | azure-pipelines\.yml | \.?appveyor\.yml | Jenkinsfile
      | bitbucket-pipelines\.yml | package\.json | tsconfig[\w.-]*\.json | biome\.jsonc?
      | (ty|pyrefly)\.toml | \.oxlintrc\.jsonc? | oxlint\.config\.ts
      | (jest|vitest|playwright|cypress|eslint|karma)\.(config|conf|setup|workspace)\.\w+
      | \.(mocharc|nycrc|c8rc|eslintrc|eslintignore)(\.\w+)? | \.golangci\.(ya?ml|toml) | \.?clippy\.toml
      | bunfig\.toml | pom\.xml | build\.gradle(\.kts)?
      | ([\w-]+[-_])?(run[-_]?)?(tests?|checks?|ci|lint|verify)([-_][\w-]+)?\.(sh|bash) | run[-_]?tests?(\.py)?
    )$
    | ^\.couldfail/(?!(.*/)?README\.md$)
    | ^(\.github/(workflows|actions)|\.circleci|\.buildkite|\.ci|ci)/(?!.*\.md$)
    | ^(scripts?|bin|tools)/(run[-_])?(tests?|check|ci|lint)$""",
    re.VERBOSE,
)
_CARGO_TESTS = re.compile(rb"(?m)^\s*(?:(?:auto|doc)?tests?|harness|required-features|default-members) *=.*")
_DOC_NAMES = re.compile(
    r"""(^|/)(
        (README|CHANGELOG|CHANGES|HISTORY|NEWS|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUT(ORS|ING)|SECURITY
          |CODE_OF_CONDUCT|TODO|CREDITS|THANKS|CITATION|(?i:readme|changelog|licen[cs]e))
        ([-_][A-Z0-9]+)*(\.(md|rst|txt|adoc|cff))?
      | PKG-INFO | \.(gitignore|gitattributes|editorconfig|mailmap|git-blame-ignore-revs) | \.?readthedocs\.ya?ml
      | mkdocs\.ya?ml
    )$
    | ^(\.github|\.vscode|\.idea|changelog\.d|newsfragments|releasenotes|\.changeset|\.changes)/
    | \.egg-info/""",
    re.VERBOSE,
)
_CLIENT_FOLDERS = tuple(f"{folder}/" for folder in clients.folders())
_DOC_FOLDERS = re.compile(r"^(docs?|documentation)/")
_PROSE = (".md", ".rst", ".adoc", ".markdown")
_USED_BY_CODE = re.compile(r"(^|/)(src|templates?|prompts?)/")
_TOOLING = re.compile(r"^(tools?|scripts?|bin|build|dev)/")
_BUILD_FILES = ("tox.ini", "noxfile.py", "Makefile", "justfile", "pyproject.toml", ".pre-commit-config.yaml")
_AUXILIARY = re.compile(r"(.*?/)??(examples?|samples?|demos?|benchmarks?|bench)/")
_SITE = re.compile(r"(|.*?/)src/routes/")
_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod")


def is_auxiliary(path: str, read: Callable[[str], bytes | None]) -> bool:
    """Source that a suite is not expected to run: a sample, or a script that the build calls."""
    if _TOOLING.search(path):
        return any(os.fsencode(path) in (read(caller) or b"") for caller in _BUILD_FILES)
    if (site := _SITE.match(path)) and b"svelte-package" in (read(f"{site[1]}package.json") or b""):
        return True  # the routes of a Svelte library are its showcase
    found = _AUXILIARY.match(path)
    package = found[1] if found else None  # deeper in a package, such a folder may be part of the product
    return any(read(package + name) for name in _MANIFESTS) if package else bool(found)


def matches(globs: Sequence[str], path: str) -> bool:
    """Whether a path matches any of some gitignore-style patterns."""
    if not globs:
        return False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs).match_file(path)


def role_of(path: str, versions: Sequence[bytes], paths: Container[str], config: Config) -> Role:
    """A file's role.

    `versions` are its contents, as far as they are at hand; `paths` are the project's files.
    """
    for globs, role in ((config.source, Role.SOURCE), (config.tests, Role.TEST), (config.docs, Role.DOC)):
        if matches(globs, path):
            return role
    if _CONFIG.search(path) or _changes_cargo_tests(path, versions):
        return Role.CONFIG
    pure = PurePosixPath(path)
    among_tests = bool(_TEST_FOLDERS.search(path))
    is_code = pure.suffix in CODE_SUFFIXES
    is_doc = _DOC_NAMES.search(path) or path.startswith(_CLIENT_FOLDERS)
    if is_doc and (not among_tests or pure.stem == "README"):
        return Role.DOC
    if _BASELINE.search(path) and (among_tests or not is_code):
        return Role.BASELINE
    if among_tests:
        return Role.TEST if is_code else Role.BASELINE
    language = language_of(path)
    if language and language.is_test_file(pure, versions):
        return Role.TEST
    return Role.DOC if _is_doc(path, paths) else Role.SOURCE


def _changes_cargo_tests(path: str, versions: Sequence[bytes]) -> bool:
    """A crate's manifest is source, as the code needs its dependencies, until an edit changes which tests run."""
    return path.endswith("Cargo.toml") and len({tuple(_CARGO_TESTS.findall(data)) for data in versions}) > 1


def _is_doc(path: str, paths: Container[str]) -> bool:
    """Whether a file is in the docs folder or is prose. Inside a Python package, code may read it."""
    pure = PurePosixPath(path)
    if any(f"{parent}/__init__.py" in paths for parent in pure.parents):
        return False
    return bool(_DOC_FOLDERS.search(path)) or (pure.suffix in _PROSE and not _USED_BY_CODE.search(path))
