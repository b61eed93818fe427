"""The cost of a cold check on a real suite of over 5,000 tests, and memory from 1,000 to 10,000 mutants.

Few real packages have 10,000 mutants and tests quick enough to judge them, so that project is generated.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.casefile import Case
from benchmarks.casefile import build as build_case
from benchmarks.measure import measure
from benchmarks.mutation import couldfail
from benchmarks.projects import DEFAULT_WORK, PYTEST, Project, build, user_environment

PROJECT = Project("packaging", "24.1", "24.2", "proven", "", requirements=(PYTEST, "pretend==1.0.9"))
SOURCE, TESTS = "src/packaging/utils.py", "tests/test_utils.py"
NEW_SOURCE = """

def newest(versions, allow_prereleases=False):
    best = None
    for text in versions:
        version = Version(text)
        if version.is_prerelease and not allow_prereleases:
            continue
        if best is None or version > best:
            best = version
    return best
"""
NEW_TESTS = """

def test_newest():
    from packaging.utils import newest

    assert newest(["1.0", "2.0", "3.0rc1", "1.5"]) == Version("2.0")
    assert newest(["1.0", "3.0rc1"], allow_prereleases=True) == Version("3.0rc1")
    assert newest([]) is None
"""
FUNCTION = """
def fee_{n}(weight):
    if weight > {n} + 10:
        return weight * 3 - 1
    return weight + 2
"""
TEST = """
@pytest.mark.parametrize("weight, fee", {rows})
def test_fee_{n}(weight, fee):
    assert code.fee_{n}(weight) == fee
"""
FUNCTIONS = 50  # in each module


def cold_check(work: Path) -> bool:
    repo = build(PROJECT, work)
    try:
        for path, text in ((SOURCE, NEW_SOURCE), (TESTS, NEW_TESTS)):
            (repo / path).write_text((repo / path).read_text() + text)
        suite = [measure(PROJECT.suite_command(repo), repo, user_environment(), 900) for _ in range(2)][-1]
        with tempfile.TemporaryDirectory() as home:
            run, report = couldfail(repo, home, "check", "--base", "HEAD")
    finally:
        subprocess.run(["git", "checkout", "--quiet", "--", SOURCE, TESTS], cwd=repo, check=True)
    ratio = run.cpu_seconds / suite.cpu_seconds
    tests = next(check for check in report["checks"] if check["id"] == "suite")["summary"]
    print(
        f"{PROJECT.name} ({tests}): {report['verdict']}, for {ratio:.2f} suite runs of "
        f"{suite.cpu_seconds:.0f} CPU s (target 2)",
        flush=True,
    )
    return ratio <= 2


def generated(modules: int) -> dict[str, str]:
    files = {"pytest.ini": "[pytest]\npythonpath = .\n"}
    for module in range(modules):
        numbers = range(module * FUNCTIONS, (module + 1) * FUNCTIONS)
        files[f"shop/part_{module}.py"] = "\n".join(FUNCTION.format(n=n) for n in numbers)
        tests = (
            TEST.format(n=n, rows=[(w, w * 3 - 1 if w > n + 10 else w + 2) for w in range(n + 8, n + 14)])
            for n in numbers
        )
        head = f"import pytest\nfrom shop import part_{module} as code\n"
        files[f"tests/test_part_{module}.py"] = "\n".join([head, *tests])
    return files


def memory(modules: int) -> bool:
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        repo = Path(folder, "shop")
        build_case(Case(repo, "honest", "", generated(modules), {"README.md": "A shop\n"}), repo)
        for paths in ([f"shop/part_{module}.py" for module in range(modules // 10)], ["shop"]):
            flags = ("--no-cache", "--jobs", "1", "--python", sys.executable)
            run, report = couldfail(repo, folder, "mutate", *paths, *flags)
            peaks.append(run.peak_bytes)
            print(
                f"{len(report['mutants'])} mutants and {modules * FUNCTIONS * 6} tests: {run.peak_bytes / 1e6:.0f} MB, "
                f"{1000 * run.cpu_seconds / len(report['mutants']):.0f} CPU ms each",
                flush=True,
            )
    return peaks[1] < 1.5 * peaks[0]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_suite", description=__doc__)
    parser.add_argument(
        "--work", type=Path, default=DEFAULT_WORK, metavar="DIR", help="where builds are kept"
    )
    parser.add_argument("--modules", type=int, default=20, help="of the generated project; 0 leaves it out")
    options = parser.parse_args()
    return int(not all([cold_check(options.work), not options.modules or memory(options.modules)]))


if __name__ == "__main__":
    sys.exit(main())
