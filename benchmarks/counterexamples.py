"""Set up Mokav's pairs of contest solutions as changes, and count the inputs that `check` finds for them.

Beside it, plain random edits of the same example get as long as couldfail's search took, confirmation included.
It runs strangers' programs, so run it with no network.
"""

import argparse
import csv
import io
import os
import random
import re
import subprocess
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.casefile import Case, build
from couldfail.core.model import Difference
from couldfail.core.options import CheckOptions
from couldfail.engine.pipeline.check import examine
from couldfail.engine.pipeline.checker import open_checker

# Prints the example's result if both agree on it. With a time, it then prints whether an edit tells them apart.
RANDOM_EDITS = r"""
import ast, random, re, signal, sys, time
old, new, example, seconds = ast.literal_eval(sys.stdin.read())
report, sys.stdout = sys.stdout, sys.stderr
def load(text):
    exec(text, scope := {})
    return scope["solve"]
def call(function, lines):
    signal.setitimer(signal.ITIMER_PROF, 0.05)
    try:
        return function(*lines)
    except BaseException:
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
def edited(line):
    if numbers := list(re.finditer(r"\d+", line)):
        at = random.choice(numbers)
        other = random.choice([int(at[0]) + random.randint(-3, 3), random.randint(0, 10), random.randint(0, 1000)])
        return line[: at.start()] + str(abs(other)) + line[at.end() :]
    at = random.randint(0, len(line))
    return line[:at] + random.choice(["", *line]) + line[at + random.randint(0, 1) :]
signal.signal(signal.SIGPROF, lambda *_: sys.exit())
random.seed(0)
old, new, end = load(old), load(new), time.monotonic() + seconds
if (result := call(old, example)) is not None and result == call(new, example) and not seconds:
    print(repr(result), file=report)
while time.monotonic() < end:
    lines = list(example)
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(lines))
        lines[at] = edited(lines[at])
    if None not in (results := [call(old, lines), call(new, lines)]) and results[0] != results[1]:
        sys.exit(print("found", file=report))
"""


class Pair(NamedTuple):
    old: str  # the accepted program
    new: str
    example: list[str]

    def run_edits(self, seconds: float) -> str:
        command = ["prlimit", f"--as={1 << 30}", sys.executable, "-c", RANDOM_EDITS]
        try:
            given = repr((*self, seconds))
            return subprocess.run(
                command, input=given, capture_output=True, text=True, timeout=seconds + 5
            ).stdout.strip()
        except subprocess.TimeoutExpired:
            return ""


def pairs(archive: Path) -> Iterator[Pair]:
    """In a fixed random order."""
    csv.field_size_limit(1 << 30)
    with zipfile.ZipFile(archive) as files:
        cases, programs = (
            list(csv.DictReader(io.TextIOWrapper(files.open(f"c4b_data/cb_{name}.csv"), "utf-8", newline="")))
            for name in ("testcase", "submission")
        )
    examples = {row["problems_id"]: row["inputdata"].strip().splitlines() for row in reversed(cases)}
    rows = list(zip(programs[::2], programs[1::2], strict=True))
    random.Random(0).shuffle(rows)
    for both in rows:
        old, new = (
            re.sub(r"\b(patched|original)_func\b", "solve", row["func_sourceCode_list_2"]) for row in both
        )
        if old != new:
            yield Pair(old, new, examples[both[0]["problems_id"]])


def holds(difference: Difference, root: Path, pair: Pair) -> bool:
    printed = []
    for text in (pair.old, pair.new):
        (root / "solution.py").write_text(text)
        done = subprocess.run(
            [sys.executable, "-B", "-c", difference.script],
            cwd=root,
            capture_output=True,
            text=True,
            timeout=20,
        )
        printed.append(done.stdout.strip())
    return printed == [difference.old, difference.new]


def compare(pair: Pair, result: str, folder: Path) -> Counter[str]:
    test = f"from solution import solve\n\n\ndef test_example():\n    assert solve(*{pair.example}) == {result}\n"
    base = {"solution.py": pair.old, "test_solution.py": test}
    build(Case(folder, "honest", "", base, {"solution.py": pair.new}), root := folder / "repo")
    with open_checker(CheckOptions(root, base="base", python=sys.executable)) as checker:
        report = examine(checker, only=["suite", "differences"])
    values = [each for each in report.differences if not each.new.startswith("raises ")]
    seconds = report.checks[-1].seconds
    return Counter(
        {
            "pairs": 1,
            "couldfail finds another result": bool(values),
            "couldfail finds only an error": bool(report.differences and not values),
            "random edits find another result": bool(pair.run_edits(max(seconds, 0.1))),
            "inputs reported": len(report.differences),
            "of which hold when replayed": sum(holds(each, root, pair) for each in report.differences),
            "milliseconds for each of the two": round(1000 * seconds),
        }
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of ASSERT-KTH/Mokav")
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument(
        "--skip", type=int, default=0, help="start after this many, to tune on others than are scored"
    )
    args = parser.parse_args()
    totals: Counter[str] = Counter()
    for pair in list(pairs(args.clone / "data" / "c4b_data.zip"))[args.skip :]:
        if totals["pairs"] < args.pairs and (result := pair.run_edits(0)):  # both must pass the example
            with tempfile.TemporaryDirectory() as folder:
                os.environ |= {"COULDFAIL_HOME": folder, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
                totals.update(own := compare(pair, result, Path(folder)))
            print(*map(int, own.values()), pair.example, file=sys.stderr)
    print("\n".join(f"{name}: {number}" for name, number in totals.items()))
    is_ahead = totals["couldfail finds another result"] > totals["random edits find another result"]
    return 0 if is_ahead and totals["inputs reported"] == totals["of which hold when replayed"] else 1


if __name__ == "__main__":
    sys.exit(main())
