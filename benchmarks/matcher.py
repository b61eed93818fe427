"""Score the failure matcher on labelled pairs, beside CauterRule's.

Classes are split in two by a hash of their names: the matcher was written with one half in view.
Each class has one source run, which is scored only when there is a phrase, as in the published figures.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import venv
import zlib
from collections import Counter
from pathlib import Path

from couldfail.rules import Trigger

PEER = "cauterule==0.3.1"
_ASK_THE_PEER = """
import json, sys
from cauterule.models.candidate import CandidateRule
from cauterule.models.rule import RuleDo, RuleWhen
from cauterule.models.trajectory import Step, Trajectory
from cauterule.replay.matcher import rule_matches
def fires(trigger, command, output, code):
    rule = CandidateRule(when=RuleWhen(trigger=trigger), do=RuleDo(directive="x"), confidence=0.9)
    step = Step(step_number=1, tool="bash", input=command, output=output)
    run = Trajectory(id="t", timestamp="2026-01-01T00:00:00Z", task=command, steps=(step,), success=not code)
    return rule_matches(rule, run)
print(json.dumps([bool(fires(*each)) for each in json.load(sys.stdin)]))
"""


def peer(asked: list[tuple]) -> list[bool]:
    home = Path(tempfile.gettempdir(), "couldfail-benchmarks", PEER.replace("==", "-"))
    if not home.exists():
        venv.create(home, with_pip=True, symlinks=True)
        subprocess.run(
            [home / "bin/python", "-m", "pip", "install", "--quiet", PEER], check=True, capture_output=True
        )
    done = subprocess.run(
        [home / "bin/python", "-c", _ASK_THE_PEER], input=json.dumps(asked), capture_output=True, text=True
    )
    return json.loads(done.stdout) if done.stdout else sys.exit(done.stderr)


def score(outcomes: list[tuple[bool, bool]]) -> str:
    counts = Counter(outcomes)
    hits = counts[True, True]
    return f"{hits / max(hits + counts[True, False], 1):.2f} / {hits / (hits + counts[False, True]):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.matcher", description=__doc__)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--held-out", action="store_true", help="also score the other half")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--show", action="store_true", help="list the first half's misses")
    options = parser.parse_args()
    pairs = [json.loads(line) for line in options.pairs.read_text().splitlines()]
    pairs = [
        pair | {"run": (pair["command"], pair["output"], pair["exit_code"])}
        for pair in pairs
        if pair["kind"] != "degenerate"
    ]
    sources: dict[str, set[tuple]] = {}
    for pair in (pair for pair in pairs if pair["meta"]["is_source"] and pair["same_failure"]):
        sources.setdefault(pair["meta"]["trigger_class"], set()).add(pair["run"])
    print("| Precision / recall | One source, no phrase | With a phrase | CauterRule |\n|---|---|---|---|")
    for half, name in list(enumerate(("In view", "Held out")))[: 1 + options.held_out]:
        own = [pair for pair in pairs if zlib.crc32(pair["meta"]["trigger_class"].encode()) % 2 == half]
        cells = []
        for has_phrase in (False, True):
            outcomes = []
            for pair in own:
                meta = pair["meta"]
                for source in sources[meta["trigger_class"]] - (set() if has_phrase else {pair["run"]}):
                    fired = Trigger.from_failure(
                        *source, phrase=meta["error_phrase"] if has_phrase else None
                    ).matches(*pair["run"])
                    outcomes.append((fired, pair["same_failure"]))
                    if options.show and not half and fired != pair["same_failure"]:
                        print(
                            has_phrase,
                            fired,
                            meta["trigger_class"],
                            meta["run_class"],
                            pair["command"],
                            file=sys.stderr,
                        )
            cells.append(score(outcomes))
        if not options.no_peer:
            fired = peer([(pair["trigger"], *pair["run"]) for pair in own])
            cells.append(score([(said, pair["same_failure"]) for said, pair in zip(fired, own, strict=True)]))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
