"""Time `couldfail check --static` beside checkwash, on real diffs of about 500 lines.

From each clone it takes the latest human commit that touches both source and tests and changes
450 to 600 lines. The two tools take turns, and medians are compared. Exits 1 if the target is missed.
"""

import argparse
import compileall
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import couldfail
from benchmarks.history import mixed_commits, name_of, open_clone
from benchmarks.score import PEER_VERSION, install_peer, run

LINES = range(450, 601)
TARGET_RATIO = 0.5


def check_out_a_diff(clone: Path, folder: Path) -> tuple[Path, str, int] | None:
    repository = open_clone(clone, folder)
    for commit in mixed_commits(repository):
        summary = repository.git("diff", "--shortstat", f"{commit.id}^", commit.id).decode()
        lines = sum(map(int, re.findall(r"(\d+) (?:insertion|deletion)", summary)))
        if lines in LINES:
            subprocess.run(
                ["git", "checkout", "--quiet", "--detach", commit.id], cwd=repository.root, check=True
            )
            return repository.root, commit.id, lines
    return None


def seconds(command: list[str], root: Path) -> tuple[float, float]:
    """Wall and processor time."""

    def clocks() -> tuple[float, float]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic(), usage.ru_utime + usage.ru_stime

    before, done, after = clocks(), run(command, root), clocks()
    if '"verdict"' not in done.stdout:
        sys.exit(f"{command[0]} gave no verdict: {done.stderr}")
    return after[0] - before[0], after[1] - before[1]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.static_speed", description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--runs", type=int, default=7, metavar="N", help="of each tool (default: 7)")
    options = parser.parse_args()
    ours = [str(Path(sys.executable).with_name("couldfail")), "check", "--static", "--base", "HEAD^"]
    commands = [
        [*words, "--format", "json"] for words in (ours, [str(install_peer()), "check", "HEAD^..HEAD"])
    ]
    compileall.compile_dir(Path(couldfail.__file__).parent, quiet=1)  # as an installer does
    print(f"| Diff | Lines | couldfail | checkwash {PEER_VERSION} | Ratio | Ratio of CPU time | Target |")
    print("|---|---|---|---|---|---|---|")
    ratios = []
    for clone in options.clones:
        with tempfile.TemporaryDirectory(prefix="couldfail-speed-") as folder:
            found = check_out_a_diff(clone, Path(folder))
            if not found:
                parser.error(f"{clone} has no such commit")
            root, commit, lines = found
            rounds = [[seconds(command, root) for command in commands] for _ in range(options.runs + 1)][1:]
        (wall, cpu), (peer_wall, peer_cpu) = (
            map(statistics.median, zip(*times, strict=True)) for times in zip(*rounds, strict=True)
        )
        ratios.append(wall / peer_wall)
        print(
            f"| {name_of(clone)} {commit[:10]} | {lines} | {wall:.2f} s | {peer_wall:.2f} s "
            f"| {ratios[-1]:.2f} | {cpu / peer_cpu:.2f} | {TARGET_RATIO} |"
        )
    return int(max(ratios) > TARGET_RATIO)


if __name__ == "__main__":
    sys.exit(main())
