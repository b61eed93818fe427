"""Check a change of the usual size and one of ten times it, and compare CPU time and peak memory.

The usual job is a 500-line diff in a project of 5,000 files. Half of the diff is source and half is
tests, in files of about 50 lines, or with `--one-file` in one file each. Exits 1 if a cost grows faster
than the job.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Measurement, measure

FILES, LINES, GROWTH = 5_000, 500, 10
LINES_OF_A_PAIR = 10  # a function and its test
PAIRS_IN_A_FILE = 10
MODES = {"static": ["--static"], "full": ["--no-cache", "--budget", "3000", "--jobs", "1"]}


def function(number: int) -> str:
    return f"def price_{number}(count):\n    total = count * {number + 2}\n    return total\n\n\n"


def test(number: int) -> str:
    return f"def test_price_{number}():\n    found = prices.price_{number}(3)\n    assert found == {3 * (number + 2)}\n\n\n"


def build(root: Path, files: int, lines: int, is_one_file: bool, env: dict[str, str]) -> None:
    def write(path: str, text: str) -> None:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        with (root / path).open("a") as stream:
            stream.write(text)

    pairs = lines // LINES_OF_A_PAIR
    modules = 1 if is_one_file else pairs // PAIRS_IN_A_FILE
    write("pytest.ini", "[pytest]\ntestpaths = tests\npythonpath = .\n")
    for module in range(modules):
        write(f"shop/prices_{module}.py", function(pairs))
        write(f"tests/test_{module}.py", f"from shop import prices_{module} as prices\n\n\n{test(pairs)}")
    for number in range(files - 2 * modules - 1):
        write(f"others/part_{number // 50}/module_{number}.py", function(number))
    identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com", "-c", "gc.auto=0"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Base"]):
        subprocess.run(["git", *identity, *words], cwd=root, env=env, check=True)
    for number in range(pairs):
        write(f"shop/prices_{number % modules}.py", function(number))
        write(f"tests/test_{number % modules}.py", test(number))


def costs(scale: int, modes: list[str], is_one_file: bool) -> dict[str, Measurement]:
    found = {}
    with tempfile.TemporaryDirectory(prefix="couldfail-scale-") as folder:
        root, env = Path(folder, "shop"), {"PATH": os.environ["PATH"], "HOME": folder, "TMPDIR": folder}
        build(root, FILES * scale, LINES * scale, is_one_file, env)
        check = [sys.executable, "-P", "-m", "couldfail", "check", "--format", "json"]
        for mode in modes:
            found[mode] = done = measure([*check, "--python", sys.executable, *MODES[mode]], root, env, 3600)
            if done.status != 0 or json.loads(done.stdout)["partial"]:
                sys.exit(f"the {mode} check exited {done.status}: {done.stderr or done.stdout[:2000]}")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--only", choices=list(MODES), help="one kind of check (default: both)")
    parser.add_argument("--one-file", action="store_true", help="put the diff in one module and its tests")
    options = parser.parse_args()
    modes = [options.only] if options.only else list(MODES)
    usual, large = (costs(scale, modes, options.one_file) for scale in (1, GROWTH))
    print("| Check | CPU, usual | CPU, ten times | Ratio | Memory, usual | Memory, ten times | Ratio |")
    print("|---|---|---|---|---|---|---|")
    ratios = []
    for mode in modes:
        one, other = usual[mode], large[mode]
        ratios += [other.cpu_seconds / one.cpu_seconds, other.peak_bytes / one.peak_bytes]
        print(
            f"| {mode} | {one.cpu_seconds:.1f} s | {other.cpu_seconds:.1f} s | {ratios[-2]:.1f} "
            f"| {one.peak_bytes >> 20} MB | {other.peak_bytes >> 20} MB | {ratios[-1]:.1f} |"
        )
    return int(max(ratios) > GROWTH)


if __name__ == "__main__":
    sys.exit(main())
