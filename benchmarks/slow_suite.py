"""How the map of affected tests does on a five-minute suite: `python -m benchmarks.slow_suite`.

The suite is networkx's own. A pause in each test, like the wait for a database, stretches it to five
minutes. The seeded bugs run without the pause, which changes no result.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.projects import DEFAULT_WORK, Project, build, user_environment
from couldfail.languages.python import mutations, outline

PROJECT = Project("networkx", base="3.4.1", release="3.4.2", expected="proven", reason="")
PAUSE = """
import os, time, pytest

@pytest.fixture(autouse=True)
def _pause():
    time.sleep(float(os.environ.get("PAUSE", 0)))
"""
SOURCE, TESTS = "networkx/algorithms/isolate.py", "networkx/algorithms/tests/test_isolate.py"
NEW_SOURCE = """

def isolated_share(G, ignore=()):
    nodes = [node for node in G if node not in ignore]
    if not nodes:
        return 0.0
    lonely = 0
    for node in nodes:
        if is_isolate(G, node):
            lonely += 1
    return lonely / len(nodes)
"""
NEW_TESTS = """

def test_isolated_share():
    from networkx.algorithms.isolate import isolated_share
    G = nx.Graph([(0, 1)])
    G.add_nodes_from([2, 3])
    assert isolated_share(G) == 0.5
    assert isolated_share(G, ignore=[0, 1]) == 1
    assert isolated_share(nx.Graph()) == 0
"""


@dataclass
class Bench:
    repo: Path
    home: str

    def run(self, *argv: str, pause: float = 0) -> tuple[subprocess.CompletedProcess[str], float]:
        env = user_environment() | {"COULDFAIL_HOME": self.home, "PAUSE": str(pause), "CI": ""}
        started = time.monotonic()
        done = subprocess.run(argv, cwd=self.repo, env=env, capture_output=True, text=True, check=False)
        return done, time.monotonic() - started

    def suite(self, *more: str, pause: float = 0) -> tuple[bool, float]:
        done, seconds = self.run(*PROJECT.suite_command(self.repo), *more, pause=pause)
        return done.returncode == 0, seconds

    def check(self, *flags: str, pause: float = 0) -> tuple[dict[str, Any], float]:
        command = (sys.executable, "-P", "-m", "couldfail", "check", "--base", "HEAD", "--format", "json")
        done, seconds = self.run(*command, "--test-timeout", "300", *flags, pause=pause)
        if not done.stdout:
            sys.exit(done.stderr)
        return json.loads(done.stdout), seconds

    def reset(self) -> None:
        self.run("git", "checkout", "--quiet", "--", ".")

    def change(self) -> None:
        source = self.repo / SOURCE
        source.write_text(source.read_text().replace("G.degree(n) == 0", "not G.degree(n)") + NEW_SOURCE)
        (self.repo / TESTS).write_text((self.repo / TESTS).read_text() + NEW_TESTS)


def seeded_bugs(repo: Path, number: int) -> list[tuple[Path, bytes]]:
    """One mutant in each of some files, all drawn by chance."""
    chance = random.Random(0)
    files = sorted(
        file for file in (repo / "networkx").rglob("*.py") if "test" not in str(file.relative_to(repo))
    )
    bugs = []
    for file in chance.sample(files, len(files)):
        data = file.read_bytes()
        found = outline.outline(data)
        inside = [s for s in found.statements if s.function and s.kind == "logic"] if found else []
        if inside and (mutation := next(mutations.of(data, chance.choice(inside), None), None)):
            bugs.append((file, mutation.data))
    return bugs[:number]


def caught_by_the_whole_suite(bench: Bench, bugs: list[tuple[Path, bytes]]) -> list[Path]:
    """The bugs go in together, and are split up only if the suite then fails."""
    for file, data in bugs:
        file.write_bytes(data)
    is_green = not bugs or bench.suite("-x")[0]
    bench.reset()
    if is_green or len(bugs) == 1:
        return [] if is_green else [bugs[0][0]]
    return caught_by_the_whole_suite(bench, bugs[::2]) + caught_by_the_whole_suite(bench, bugs[1::2])


def suite_counts(report: dict[str, Any]) -> dict[str, int]:
    return dict(next(check for check in report["checks"] if check["id"] == "suite")["counts"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=DEFAULT_WORK)
    parser.add_argument("--pause", type=float, default=0.045, help="seconds added to each test")
    parser.add_argument("--bugs", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        bench = Bench(build(PROJECT, options.work), home)
        bench.reset()
        (bench.repo / "conftest.py").write_text(PAUSE)
        bench.run("git", "add", "conftest.py")
        bench.run("git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "-m", "Pause")

        is_green, whole = bench.suite(pause=options.pause)
        print(f"plain suite: {whole:.0f} s, {'green' if is_green else 'RED'}", flush=True)
        other = bench.repo / "networkx/algorithms/reciprocity.py"
        other.write_text(other.read_text() + "\n\ndef _gives_the_check_a_change():\n    return 1\n")
        print(
            f"full check, making the map, without the pause: {bench.check('--full', '--budget', '0')[1]:.0f} s"
        )
        bench.reset()

        bench.change()
        report, seconds = bench.check(pause=options.pause)
        bench.reset()
        counts = suite_counts(report)
        print(
            f"20-line change: {report['verdict']} in {seconds:.0f} s, {seconds / whole:.2f} of a suite run "
            f"(target 0.20); {counts['selected']} of {counts['total']} tests",
            flush=True,
        )

        passed, shares = [], []
        for file, data in seeded_bugs(bench.repo, options.bugs):
            file.write_bytes(data)
            result, _ = bench.check("--budget", "0", "--test-timeout", "30")
            bench.reset()
            counts = suite_counts(result)
            shares.append(counts["selected"] / counts["total"])
            print(f"{file.name}: {counts}", file=sys.stderr, flush=True)
            if not any(finding["rule"].startswith("suite-") for finding in result["findings"]):
                passed.append((file, data))
        missed = caught_by_the_whole_suite(bench, passed)
        print(
            f"{len(shares)} seeded bugs: {len(shares) - len(passed)} caught by the affected tests, {len(missed)} "
            f"only by the whole suite (target 0); median share of tests run {sorted(shares)[len(shares) // 2]:.1%}"
        )
        print(*missed, sep="\n")
    return int(not is_green or whole < 300 or seconds > whole / 5 or bool(missed))


if __name__ == "__main__":
    sys.exit(main())
