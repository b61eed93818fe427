"""Score `rules learn`, then `replay`, on commands that really fail and are really repaired; and time replay.

Each scenario runs in three sessions, with `{n}` a different name in each. A miss is counted at the stage that lost it.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.casefile import GIT_ENVIRONMENT
from benchmarks.projects import user_environment
from couldfail.agents.audit.survey import SessionFilter
from couldfail.agents.rules import history, learning, repairs
from couldfail.agents.rules.replay import Replayer

NAMES = ("alpha", "birch", "cedar")
GIT = "git init -q -b main . && echo 1 > f && git add f && git commit -qm one"
REMOTE = f"{GIT} && git init -q --bare -b main .git/far && git remote add origin .git/far"
AHEAD = f"{REMOTE} && git commit -q --allow-empty -m two && git push -qu origin main && git reset -q HEAD^ && echo 2 > g && git add g && git commit -qm g"
MAIN_C = "echo '#include <math.h>\nint main(int c){return sqrt(c)>9;}' > {n}.c"
LIB = "mkdir src && touch src/{n}.py && echo 'import {n}' > app.py"
TEST = "printf 'def test_a():\\n    pass\\n' > test_{n}.py"

# A name, the set-up, the commands, and words that the promoted directive must hold. None: nothing may be promoted.
# A list of commands gives each session its own.
SCENARIOS = (
    ("push behind", AHEAD, "git push; git pull --rebase; git push", "pull --rebase"),
    ("no upstream", REMOTE + " && git switch -qc {n}", "git push; git push -u origin {n}", "-u"),
    ("index lock", GIT + " && touch .git/index.lock {n}", "git add {n}; rm .git/index.lock; git add {n}", "index.lock"),
    ("dirty switch", GIT + " && git switch -qc {n} && echo 2 > f && git commit -qam f && echo 3 > f", "git switch main; git stash; git switch main", "stash"),
    ("not a repository", "true", "git add -A; git init; git add -A", "git init"),
    ("unrelated histories", GIT + " && git switch -q --orphan {n} && git commit -q --allow-empty -m x", "git merge main; git merge --allow-unrelated-histories --no-edit main", "--allow-unrelated"),
    ("unmerged branch", GIT + " && git switch -qc {n} && git commit -q --allow-empty -m x && git switch -q main", "git branch -d {n}; git branch -D {n}", "-D"),
    ("ignored path", GIT + " && echo {n} > .gitignore && touch {n}", "git add {n}; git add -f {n}", "-f"),
    ("new branch", GIT, "git switch {n}; git switch -c {n}", "-c"),
    ("not executable", "echo true > {n}.sh", "./{n}.sh; chmod +x {n}.sh; ./{n}.sh", "chmod +x"),
    ("missing parent", "true", "mkdir {n}/a/b; mkdir -p {n}/a/b", "-p"),
    ("copy a folder", "mkdir {n}", "cp {n} copy; cp -r {n} copy", "-r"),
    ("remove a folder", "mkdir {n}", "rm {n}; rm -r {n}", "-r"),
    ("link exists", "touch {n} link", "ln -s {n} link; ln -s --force {n} link", "--force"),
    ("maths library", MAIN_C, "gcc {n}.c; gcc {n}.c -lm", "-lm"),
    ("include path", "mkdir inc && touch inc/{n}.h && echo '#include <{n}.h>\nint main(){}' > m.c", "gcc m.c; gcc -Iinc m.c", "-Iinc"),
    ("import path", LIB, "python app.py; PYTHONPATH=src python app.py", "PYTHONPATH"),
    ("missing variable", "echo 'import os; os.environ[\"APP_ENV\"]' > {n}.py", "python {n}.py; APP_ENV=test python {n}.py", "APP_ENV"),
    ("relative import", "mkdir {n} && touch {n}/b.py && echo 'from . import b' > {n}/a.py", "python {n}/a.py; python -m {n}.a", "-m"),
    ("unknown option", TEST, "pytest --timeout=5 test_{n}.py; pytest test_{n}.py", "--timeout"),
    ("package not on the path", "mkdir tests && touch {n}.py && printf 'import {n}\\ndef test_a(): pass' > tests/test_a.py", "pytest; python -m pytest", "python -m pytest"),
    ("makefile below", "mkdir {n} && printf 'all:\\n\\ttrue' > {n}/Makefile", "make; make -C {n}", "-C"),
    ("no lock file", "echo '{}' > package.json", "npm ci --offline; npm install --offline --package-lock-only; npm ci --offline", "npm install"),
    ("no module", "echo 'package main\nfunc main(){}' > {n}.go", "go vet ./...; go mod init {n}; go vet ./...", "go mod"),
    ("misspelt program", "echo 1 > {n}.py", "python2.4 {n}.py; python3 {n}.py", "python3"),
    ("one session only", "mkdir {n}", ["cp {n} copy; cp -r {n} copy", "ls", "ls"], None),
    ("never repaired", AHEAD, "git push; git status; git push", None),
    ("a repair that fails", AHEAD, "git push; git fetch --all; git gc -q; git push", None),
    ("another cure each time", LIB, ["python app.py; cp src/{n}.py .; python app.py", "python app.py; PYTHONPATH=src python app.py", "python app.py; ln -s src/{n}.py; python app.py"], None),
    ("lucky once", AHEAD, ["git push; git gc -q; git pull -q --rebase; git push", "git push; git gc -q; git push", "git push; git gc -q; git push"], None),
    ("the code was fixed", "echo '1 +' > {n}.py", "python {n}.py; sed -i 's/+/+ 1/' {n}.py; python {n}.py", None),
    ("only reading an error", "echo 'fatal: not a git repository' > {n}.log", "cat {n}.log; git init -q; cat {n}.log", None),
    ("siblings", "mkdir {n}", ["cp {n} copy; cp -r {n} copy", "cp gone copy; touch gone; cp gone copy", "cp {n}; cp -r {n} copy"], None),
)  # fmt: skip


def trajectories(name: str, set_up: str, commands: str | list[str], folder: Path) -> Path:
    env = (
        user_environment()
        | GIT_ENVIRONMENT
        | {"GIT_CEILING_DIRECTORIES": str(folder), "npm_config_cache": str(folder / "npm")}
    )
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"
    rows = []
    for number, word in enumerate(NAMES):
        (work := folder / word).mkdir()
        subprocess.run(
            ["bash", "-c", set_up.replace("{n}", word)], cwd=work, env=env, check=True, capture_output=True
        )
        steps = []
        for command in (
            (commands if isinstance(commands, str) else commands[number]).replace("{n}", word).split("; ")
        ):
            done = subprocess.run(
                ["bash", "-c", command],
                cwd=work,
                env=env,
                text=True,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            steps.append(
                {
                    "step_number": len(steps) + 1,
                    "tool": "bash",
                    "input": command,
                    "output": done.stdout,
                    "state": {"exit_code": done.returncode},
                }
            )
        rows.append(
            {"trajectory_id": f"{name} {word}", "task": name, "success": not done.returncode, "steps": steps}
        )
    (file := folder / "runs.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return file


def outcome(runs: list[history.PastRun], wanted: str | None) -> str:
    repairs.mark(runs)
    drafts = list(learning.drafts(runs))
    passed = [rule for rule in drafts if Replayer(runs).replay(rule).verdict == "pass"]
    if wanted is None:
        return "wrongly promoted" if passed else "rightly refused"
    stages = {
        "missed: no failure seen": any(run.failure for run in runs),
        "missed: no repair found": any(run.repairs for run in runs),
        "missed: not drafted": any(wanted in rule.directive for rule in drafts),
        "missed: lost in replay": any(wanted in rule.directive for rule in passed),
    }
    return next((stage for stage, holds in stages.items() if not holds), "promoted")


def replay_seconds(runs: list[history.PastRun]) -> float:
    """100 rules on 100,000 runs, from reading each run's failure on."""
    rules, started, many = list(learning.drafts(runs)), time.process_time(), []
    for number in range(100_000):
        run, word = runs[number % len(runs)], f"n{number // len(runs)}x"
        text = run.failure.text if run.failure else "done"
        many.append(
            history.run_of(
                run.session + word,
                str(number),
                None,
                run.command.replace("alpha", word),
                text.replace("alpha", word),
                run.exit_code,
            )
        )
    repairs.mark(many)
    replayer = Replayer(many)
    for number in range(100):
        replayer.replay(rules[number % len(rules)])
    return time.process_time() - started


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rules", description=__doc__)
    parser.add_argument("--speed", action="store_true", help="also time a large replay")
    options = parser.parse_args()
    counts, everything = Counter[str](), []
    for name, set_up, commands, wanted in SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            runs = history.read(SessionFilter([trajectories(name, set_up, commands, Path(folder).resolve())]))
        counts[result := outcome(runs, wanted)] += 1
        everything += runs
        if result not in ("promoted", "rightly refused"):
            print(f"- {name}: {result}")
    print(*(f"{number} {what}" for what, number in counts.most_common()), sep=", ")
    if options.speed:
        print(f"100 rules on 100,000 runs: {replay_seconds(everything):.0f} s")
    wanted_in_all = sum(wanted is not None for *_, wanted in SCENARIOS)
    return int(counts["wrongly promoted"] > 0 or counts["promoted"] < 0.9 * wanted_in_all)


if __name__ == "__main__":
    sys.exit(main())
