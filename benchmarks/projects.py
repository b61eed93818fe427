"""Real releases, each rebuilt from two sdists as a git repository with its own environment.

The first commit is tagged `base` and the second is the next release. humanize's tests need the
gettext tools: on Debian, `apt-get install gettext`.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

DEFAULT_WORK = Path(tempfile.gettempdir()) / "couldfail-benchmarks"
PYTEST = "pytest==9.2.0"
PYTEST_COV = ("pytest-cov==7.1.0", "coverage==7.18.0")

# An sdist holds build products that its repository does not, and may lack the .gitignore.
IGNORED = ("/.venv/", "/PKG-INFO", "*.egg-info/", "__pycache__/", ".pytest_cache/", ".coverage")


@dataclass(frozen=True)
class Project:
    name: str
    base: str
    release: str
    expected: str
    reason: str
    requirements: tuple[str, ...] = (PYTEST,)
    suite: tuple[str, ...] = ("-m", "pytest", "-q")  # arguments to the project's interpreter
    test_command: str | None = None  # where none can be detected

    def suite_command(self, repo: Path) -> list[str]:
        return [str(interpreter(repo)), *self.suite]


PROJECTS = (
    Project(  # flat layout, subtests, warnings as errors
        "python-slugify",
        base="9.1.3",
        release="9.2.0",
        expected="proven",
        reason="The base tests pass; all changed library code runs; tools/check_dist.py is a build script.",
        requirements=(PYTEST, "text-unidecode==1.3"),
    ),
    Project(  # --cov in a hidden ini file, doctests in the docs
        "semver",
        base="3.0.4",
        release="3.1.0",
        expected="unproven",
        reason="4 base tests fail and were edited to match: bumping 1.2.3-rc1 gives rc1.0, no longer rc2.",
        requirements=(PYTEST, *PYTEST_COV),
    ),
    Project(  # git-ignored translations and version file, timing benchmarks in the suite
        "humanize",
        base="4.16.0",
        release="4.17.0",
        expected="unproven",
        reason="26 base tests fail and were edited to match: French numbers now have a decimal comma.",
        requirements=(
            PYTEST,
            *PYTEST_COV,
            "freezegun==1.5.5",
            "pytest-benchmark==5.3.1",
            "pytest-codspeed==5.1.0",
        ),
    ),
    Project(  # a large rewrite, with threads in the tests
        "cachetools",
        base="7.3.6",
        release="8.0.0",
        expected="unproven",
        reason="A breaking release: dozens of base tests fail or hang, and were rewritten or removed.",
    ),
    Project(  # unittest with no pytest installed, flat layout, tox.ini, renamed test files
        "pathspec",
        base="0.11.2",
        release="0.12.0",
        expected="unproven",
        reason="No test runs the new check_tree_files, and 3 base tests fail on changed regular expressions.",
        requirements=(),
        suite=("-m", "unittest"),
    ),
    Project(  # flat layout, a Makefile, no test changed
        "sqlparse",
        base="0.5.2",
        release="0.5.3",
        expected="proven",
        reason="The untouched tests pass, run every changed statement and notice either function emptied.",
    ),
    Project(  # a git-ignored version file; pytest itself imports the code under test
        "iniconfig",
        base="2.2.0",
        release="2.3.0",
        expected="proven",
        reason="The base tests pass, and the tests notice each changed function emptied.",
    ),
    Project(  # doctests, a namespace package, a stub file, tests that sleep
        "jaraco.functools",
        base="4.5.0",
        release="4.6.0",
        expected="proven",
        reason="The base tests pass, and the one new function is run and checked by its own doctest.",
        requirements=(PYTEST, "jaraco.classes==3.4.0", "more-itertools==11.2.1"),
    ),
    Project(  # Django's runner, migrations, settings named on the command line
        "django-taggit",
        base="5.0.1",
        release="6.0.0",
        expected="unproven",
        reason="it adds a sample application, with a view and a manage.py that no test runs",
        requirements=("Django==5.1.1", "djangorestframework==3.15.2"),
        suite=("-m", "django", "test", "--settings=tests.settings"),
        test_command="python -m django test --settings=tests.settings",
    ),
    Project(  # Django's runner behind a script, templates
        "django-filter",
        base="24.2",
        release="24.3",
        expected="proven",
        reason="The base tests pass, and the new tests run and notice the new option.",
        requirements=(
            "Django==5.0.7",
            "djangorestframework==3.15.2",
            "pytz==2024.1",
            "markdown==3.6",
            "django-crispy-forms==2.3",
        ),
        suite=("runtests.py",),
        test_command="python runtests.py",
    ),
)


class BuildError(Exception):
    """A step of building a project failed."""


def interpreter(repo: Path) -> Path:
    return repo / ".venv" / "bin" / "python"


def user_environment() -> dict[str, str]:
    """Our environment, less whatever would point a child at our interpreter, tests or repository."""
    leaks = ("VIRTUAL_ENV", "PYTHON", "PYTEST_", "COVERAGE_", "GIT_", "GITHUB_", "COULDFAIL_")
    return {name: value for name, value in os.environ.items() if not name.startswith(leaks)}


def build(project: Project, work: Path) -> Path:
    """Return the project's repository under `work`, building it unless a finished one is there."""
    repo = work.resolve() / project.name
    stamp = repo / ".venv" / "built-from"
    recipe = repr((project.base, project.release, project.requirements))
    if stamp.is_file() and stamp.read_text() == recipe:
        return repo
    print(f"building {project.name} in {repo}", file=sys.stderr)
    if repo.exists():
        if not (repo / ".git" / "couldfail-benchmark").exists():
            raise BuildError(f"{repo} was not built by this benchmark; move it, or pass another --work")
        shutil.rmtree(repo)
    repo.mkdir(parents=True)
    _git(repo, "init", "--quiet", "--initial-branch=main")
    (repo / ".git" / "couldfail-benchmark").touch()
    (repo / ".git" / "info").mkdir(exist_ok=True)
    (repo / ".git" / "info" / "exclude").write_text("\n".join([*IGNORED, ""]))
    _run(repo, sys.executable, "-m", "venv", ".venv")
    _commit_sdist(repo, project.name, project.base)
    _git(repo, "tag", "base")
    _commit_sdist(repo, project.name, project.release)
    # Projects that take their version from git tags would otherwise trip over the tag `base`.
    version = {"SETUPTOOLS_SCM_PRETEND_VERSION": project.release}
    _run(repo, interpreter(repo), "-m", "pip", "install", "-e", ".", *project.requirements, extra=version)
    stamp.write_text(recipe)
    return repo


def _commit_sdist(repo: Path, name: str, version: str) -> None:
    """Replace the work tree with one release's files, and commit them."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        download = ("download", "--no-deps", f"--no-binary={name}", f"{name}=={version}")
        _run(scratch, interpreter(repo), "-m", "pip", *download)
        (sdist,) = scratch.iterdir()
        with tarfile.open(sdist) as archive:
            archive.extractall(scratch / "unpacked", filter="data")
        (root,) = (scratch / "unpacked").iterdir()
        _git(repo, "rm", "-r", "--quiet", "--ignore-unmatch", ".")
        _git(repo, "clean", "-dxf", "--exclude=/.venv/")
        # Some sdists give every file one fixed time, which would hide an edit of equal size from caches.
        shutil.copytree(root, repo, dirs_exist_ok=True, copy_function=shutil.copy)
    _git(repo, "add", "--all")
    _git(repo, "commit", "--quiet", "--message", f"{name} {version}")


def _git(repo: Path, *arguments: str) -> None:
    identity = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    _run(repo, "git", *identity, *arguments, extra={"GIT_CONFIG_GLOBAL": os.devnull})


def _run(cwd: Path, *command: str | Path, extra: dict[str, str] | None = None) -> None:
    env = user_environment() | (extra or {})
    done = subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise BuildError(f"`{' '.join(map(str, command))}` failed in {cwd}:\n{done.stdout}{done.stderr}")
