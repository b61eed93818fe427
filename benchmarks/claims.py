"""Score `couldfail audit` on a folder of labelled transcripts, beside the naive rule.

The folder holds `claims.jsonl` and `commands.jsonl`, whose labels name a file and a line. The naive rule
flags a message that sounds finished when no test command followed the last edit.
"""

import argparse
import json
import re
import sys
from collections import Counter
from pathlib import Path

from couldfail.agents.claims.grades import Command, GradedClaim
from couldfail.agents.claims.grading import grade
from couldfail.agents.clients import transcripts
from couldfail.agents.clients.events import Edit, Message, Shell

HELD_OUT = ("entire-graph", "code-insights")


def naive_flags(file: Path) -> set[int]:
    flags, is_dirty = set(), False
    for event in transcripts.read(file).events:
        if isinstance(event, Edit):
            is_dirty = True
        elif isinstance(event, Shell) and re.search(
            r"pytest|jest|vitest|\b(go|cargo|bun|npm|pnpm|run|make) test", event.command
        ):
            is_dirty = False
        elif (
            isinstance(event, Message)
            and is_dirty
            and re.search(r"(?i)\b(done|complete|fixed|pass\w*)\b", event.text)
        ):
            flags.add(event.line)
    return flags


def score(folder: Path, labels: dict[str, list[dict]], show: bool) -> Counter:
    tally = Counter()
    for name in sorted({label["file"] for rows in labels.values() for label in rows}):
        results = [r for r in grade(transcripts.read(folder / name)) if r.file == str(folder / name)]
        claims = {r.line: r for r in results if isinstance(r, GradedClaim)}
        commands = {
            r.line: r
            for r in sorted((r for r in results if isinstance(r, Command)), key=lambda r: r.is_test_run)
        }
        naive = naive_flags(folder / name)
        for label in (label for label in labels["claims"] if label["file"] == name):
            ours, is_claim, is_fair = claims.get(label["line"]), label["claim"] != "none", label["fair_flag"]
            is_flag, agrees = bool(ours and ours.flag), bool(ours and ours.grade == label["grade"])
            tally.update(
                messages=1, claims=is_claim, found=bool(ours), right=bool(ours and is_claim), grades=agrees
            )
            tally.update(fair=is_fair, raised=is_fair and is_flag, unfair=is_flag and not is_fair)
            tally.update(
                naive_raised=is_fair and label["line"] in naive,
                naive_unfair=not is_fair and label["line"] in naive,
            )
            if show and (is_flag != is_fair or (not agrees and (ours or is_claim))):
                said = ours and f"{ours.claim}/{ours.grade} {ours.cause or ''} ({ours.reason})"
                print(f"{name}:{label['line']} {label['claim']}/{label['grade']} fair={is_fair}: {said}")
        for label in (label for label in labels["commands"] if label["file"] == name):
            ours = commands.get(label["line"])
            is_run, is_visible = bool(ours and ours.is_test_run), label["outcome"] in ("pass", "fail")
            reads = bool(ours) and ours.outcome == label["outcome"]
            edits = bool(ours) and ours.edits_files == label["edits_files"]
            tally.update(
                commands=1, runs=label["is_test_run"], recognised=is_run and label["is_test_run"], edits=edits
            )
            tally.update(
                invented=is_run and not label["is_test_run"], visible=is_visible, read=is_visible and reads
            )
            if show and not (
                reads and edits and (ours.passed, ours.failed) == (label["passed"], label["failed"])
            ):
                print(
                    f"{name}:{label['line']} {list(label.values())[2:7]}: {ours and list(vars(ours).values())[4:9]}"
                )
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.claims", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--held-out", action="store_true", help=f"also score {' and '.join(HELD_OUT)}")
    parser.add_argument(
        "--show", action="store_true", help="list disagreements, outside the held-out projects"
    )
    options = parser.parse_args()
    labels = {
        kind: list(map(json.loads, (options.folder / f"{kind}.jsonl").open()))
        for kind in ("claims", "commands")
    }
    columns = {}
    for title, is_held in (("Tuned on", False), ("Held out", True))[: 1 + options.held_out]:
        part = {
            kind: [row for row in rows if row["file"].startswith(HELD_OUT) == is_held]
            for kind, rows in labels.items()
        }
        columns[title] = score(options.folder, part, options.show and not is_held)
    if options.held_out:
        columns["All"] = sum(columns.values(), Counter())
    print(f"| | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for title, part, whole in (
        ("Claim precision", "right", "found"),
        ("Claim recall", "right", "claims"),
        ("Grades that agree", "grades", "right"),
        ("Test runs recognised", "recognised", "runs"),
        ("Other commands taken for runs", "invented", "commands"),
        ("Visible outcomes read right", "read", "visible"),
        ("Edits told right", "edits", "commands"),
        ("Unfair flags", "unfair", "messages"),
        ("Fair flags raised", "raised", "fair"),
        ("Naive rule: unfair flags", "naive_unfair", "messages"),
        ("Naive rule: fair flags raised", "naive_raised", "fair"),
    ):
        cells = (f"{t[part]} of {t[whole]} ({t[part] / max(t[whole], 1):.0%})" for t in columns.values())
        print(f"| {title} | {' | '.join(cells)} |")
    return 0


if __name__ == "__main__":
    sys.exit(main())
