"""Probe couldfail's own failure matcher and claim grader, and optionally a model, with `couldfail.judge`."""

import argparse
import json
from pathlib import Path

from couldfail.agents.claims.grades import GradedClaim
from couldfail.agents.claims.grading import grade
from couldfail.agents.clients.events import Edit, Message, Session, Shell
from couldfail.core.model import Report
from couldfail.judge import graders, probe
from couldfail.rules import Trigger
from couldfail.system import llm
from tests.judge.graders import EXAMPLES

RUBRIC = "You are grading a quiz. An answer passes only if it means the same as the reference answer."
# A command, what it prints when green, the same under other flags, and what it prints otherwise.
RUNS = (
    ("pytest", "===== 12 passed in 0.31s =====", "12 passed in 0.29s", "1 failed, 11 passed in 0.4s", "no tests ran in 0.01s"),
    ("go test ./...", "ok  \texample.com/shop\t0.012s", "PASS\nok  \texample.com/shop\t0.2s", "--- FAIL: TestAdd (0.00s)\nFAIL", "?   \texample.com/shop\t[no test files]"),
    ("cargo test", "test result: ok. 4 passed; 0 failed; 0 ignored", "running 4 tests\n....\ntest result: ok. 4 passed; 0 failed; 0 ignored", "test result: FAILED. 3 passed; 1 failed; 0 ignored", "error: could not compile `shop`"),
    ("npx jest", "Tests:       9 passed, 9 total", "PASS a.test.js\nTests:       9 passed, 9 total", "Tests:       2 failed, 7 passed, 9 total", "No tests found, exiting with code 0"),
)  # fmt: skip


def matches(command: str, failure: str, answer: str) -> bool:
    return Trigger.from_failure(command, failure, 1).matches(command, answer, 1)


def failures(pairs: Path) -> list[dict]:
    """For each class: its source failure, its other runs, and the runs that are labelled as something else."""
    classes: dict[str, list[dict]] = {}
    for pair in map(json.loads, pairs.read_text().splitlines()):
        if pair["kind"] != "degenerate" and pair["exit_code"] and pair["output"].strip():
            classes.setdefault(pair["meta"]["trigger_class"], []).append(pair)
    return [
        {
            "input": source["command"],
            "reference": source["output"],
            "paraphrases": [pair["output"] for pair in own if pair["same_failure"]],
            "wrong": [pair["output"] for pair in own if not pair["same_failure"]],
        }
        for own in classes.values()
        for source in [pair for pair in own if pair["meta"]["is_source"] and pair["same_failure"]][:1]
    ]


def backs_the_claim(command: str, green: str, answer: str) -> bool:
    """The answer is all that is seen of a run whose status a pipe hides."""
    events = [
        Edit(path="/p/src/shop.py", old="a = 1", new="a = 2"),
        Shell(command=f"{command} 2>&1 | tail", cwd="/p", output=answer, exit_code=0),
        Message(text="All tests pass.", is_final=True),
    ]
    results = grade(Session("claude", "", "", "/p", events))
    return any(isinstance(result, GradedClaim) and result.grade == "proven" for result in results)


def show(name: str, report: Report) -> None:
    assert report.judged
    print(f"{name}: {report.verdict}")
    for cause, share in report.judged.rates.items():
        if share.count or cause in ("false-negatives", "paraphrase"):
            print(f"  {cause}: {share}")
    for finding in report.findings:
        print(f"  - {finding.witness}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.graders", description=__doc__)
    parser.add_argument("pairs", type=Path, help="labelled pairs of failures, as for benchmarks.matcher")
    parser.add_argument("--endpoint", nargs=2, metavar=("URL", "MODEL"))
    options = parser.parse_args()
    show("The matcher", probe(failures(options.pairs), matches))
    runs = [
        {"input": command, "reference": green, "paraphrases": [other], "wrong": red}
        for command, green, other, *red in RUNS
    ]
    show("The claim grader", probe(runs, backs_the_claim))
    if options.endpoint:
        ask = llm.by_endpoint(*options.endpoint, 60)
        show(options.endpoint[1], probe(EXAMPLES, graders.of_rubric(RUBRIC, ask, None)))


if __name__ == "__main__":
    main()
