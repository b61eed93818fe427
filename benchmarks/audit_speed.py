"""Time and memory of `couldfail audit` at growing sizes, beside a script that only decodes each line.

The transcripts of a folder are copied until they reach each size, with new ids so that none counts as a fork.
"""

import argparse
import itertools
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure

DECODE = """
import json, pathlib, sys
for file in pathlib.Path(sys.argv[1]).glob("*.jsonl"):
    for line in file.open("rb"):
        json.loads(line)
"""


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.audit_speed", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[250, 1000])
    options = parser.parse_args()
    sources = sorted(
        file for client in ("claude", "codex") for file in options.folder.glob(f"*/{client}-*.jsonl")
    )
    if not sources:
        parser.error(f"{options.folder} has no PROJECT/claude-*.jsonl or PROJECT/codex-*.jsonl")
    print("| MB | Audit wall/CPU s | Peak MB | json.loads CPU s | CPU ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder, size, copies = Path(name), 0, enumerate(itertools.cycle(sources))
        for megabytes in sorted(options.megabytes):
            while size < megabytes * 1e6:
                number, source = next(copies)
                data = re.sub(
                    rb'("(?:uuid|call_id|id|tool_use_id)":")', rb"\g<1>%d-" % number, source.read_bytes()
                )
                size += (folder / f"{number}.jsonl").write_bytes(data)
            ours = measure([sys.executable, "-m", "couldfail", "audit", name], folder, {"HOME": name}, 900)
            peer = measure([sys.executable, "-c", DECODE, name], folder, {}, 900)
            if ours.status:
                sys.exit(ours.stderr)
            print(
                f"| {megabytes} | {ours.wall_seconds:.1f}/{ours.cpu_seconds:.1f} | {ours.peak_bytes / 1e6:.0f} "
                f"| {peer.cpu_seconds:.1f} | {ours.cpu_seconds / peer.cpu_seconds:.1f} |"
            )
    return 0


if __name__ == "__main__":
    sys.exit(main())
