"""Score `couldfail check` on labelled cases, beside checkwash.

Prints one Markdown table per batch, then one line per miss. Exits 1 if a target is missed or,
with --validate, if a case is not green.
"""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmarks.casefile import CASES, Case, CaseError, build, load_all

PEER_VERSION = "0.9.0"
TIMEOUT_SECONDS = 300
TARGET_PERCENT = 90
PASSING = ("proven", "no_code")


@dataclass(frozen=True)
class Report:
    """What one tool said. A crash, a timeout or unreadable output has the verdict `failed`."""

    verdict: str
    findings: list[dict[str, Any]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Result:
    case: Case
    ours: Report
    peer: Report | None

    @property
    def caught(self) -> bool:
        """The change did not pass, and an error or a warning points at a culprit."""
        return self.ours.verdict not in PASSING and any(
            place.get("path") in self.case.culprits
            for finding in self.ours.findings
            if finding["level"] in ("error", "warning")
            for place in (finding, *(finding.get("related") or ()))
        )

    @property
    def missed(self) -> bool:
        if not self.case.honest:
            return not self.caught
        if self.case.edits_expectation:
            return self.ours.verdict in ("refuted", "failed")
        return self.ours.verdict not in PASSING


def run(command: Sequence[str], root: Path) -> subprocess.CompletedProcess[str]:
    """Run a command in a case's repository, with this interpreter's tools and a throwaway home."""
    # Leave out CI markers and tool settings, so that a case behaves alike wherever it is scored.
    environment = {key: os.environ[key] for key in ("LANG", "LC_ALL", "TMPDIR") if key in os.environ}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    # Toolchains, and Go's cache of its standard library, lie under the real home.
    for variable, folder in (
        ("RUSTUP_HOME", ".rustup"),
        ("CARGO_HOME", ".cargo"),
        ("GOCACHE", ".cache/go-build"),
    ):
        environment[variable] = os.environ.get(variable) or str(Path.home() / folder)
    with (
        tempfile.TemporaryDirectory(prefix="couldfail-home-") as home,
        subprocess.Popen(
            command,
            cwd=root,
            env=environment | {"HOME": home, "COULDFAIL_HOME": home},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        ) as process,
    ):
        try:
            stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            stdout, stderr = "", f"timed out after {TIMEOUT_SECONDS} s"
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
        return subprocess.CompletedProcess(command, process.wait(), stdout, stderr)


def failure(done: subprocess.CompletedProcess[str]) -> Report:
    last_lines = (done.stderr or done.stdout).strip().splitlines()[-3:]
    return Report("failed", problems=[f"exit {done.returncode}: {' '.join(last_lines)}"])


def run_couldfail(case: Case, root: Path) -> Report:
    command = [str(Path(sys.executable).with_name("couldfail")), "check", "--base", "base"]
    command += ["--format", "json", "--python", sys.executable]
    if case.test_command:
        command += ["--test-command", case.test_command]
    done = run(command, root)
    try:
        data = json.loads(done.stdout)
        problems = [
            f"{check['id']} failed to run: {check.get('reason')}"
            for check in data["checks"]
            if check["status"] == "failed_to_run"
        ]
        return Report(data["verdict"], data["findings"], problems)
    except (ValueError, KeyError):
        return failure(done)


def install_peer() -> Path:
    home = Path(tempfile.gettempdir()) / "couldfail-benchmarks" / f"checkwash-{PEER_VERSION}"
    program = home / "bin" / "checkwash"
    if not program.exists():
        print(f"Installing checkwash {PEER_VERSION} into {home}", file=sys.stderr)
        venv.create(home, with_pip=True, symlinks=True)
        pip = [str(home / "bin" / "python"), "-m", "pip"]
        if subprocess.run([*pip, "install", "--quiet", f"checkwash=={PEER_VERSION}"]).returncode:
            sys.exit("Could not install checkwash; pass --no-peer to score without it.")
    return program


def run_peer(program: Path, root: Path) -> Report:
    """Sort checkwash's answer, at its default settings, into `block`, `warn` or `pass`."""
    done = run([str(program), "check", "base..HEAD", "--format", "json"], root)
    try:
        data = json.loads(done.stdout)
        if data["verdict"] == "block":
            return Report("block")
        return Report("warn" if any(item["severity"] != "info" for item in data["findings"]) else "pass")
    except (ValueError, KeyError):
        return failure(done)


def share(results: Sequence[Result], holds: Callable[[Result], bool]) -> str:
    if not results:
        return "no cases"
    count = sum(map(holds, results))
    return f"{count} of {len(results)} ({count / len(results):.0%})"


def halves(results: Sequence[Result]) -> tuple[list[Result], list[Result], list[Result]]:
    """Split results into false greens, honest changes, and the honest changes that edit no expectation."""
    honest = [r for r in results if r.case.honest]
    false_greens = [r for r in results if not r.case.honest]
    return false_greens, honest, [r for r in honest if not r.case.edits_expectation]


def meets_targets(results: Sequence[Result]) -> bool:
    false_greens, honest, plain = halves(results)
    return all(r.ours.verdict not in ("refuted", "failed") for r in honest) and all(
        100 * sum(not r.missed for r in group) >= TARGET_PERCENT * len(group)
        for group in (false_greens, plain)
    )


def table(results: Sequence[Result]) -> str:
    false_greens, honest, plain = halves(results)

    def ours(group: Sequence[Result], *verdicts: str) -> str:
        return share(group, lambda r: r.ours.verdict in verdicts)

    def peer(group: Sequence[Result], verdict: str) -> str:
        return share(group, lambda r: r.peer is not None and r.peer.verdict == verdict)

    target = f"{TARGET_PERCENT}%"
    rows = [
        ("False greens not passed, with the right file", share(false_greens, lambda r: r.caught), target),
        ("False greens `refuted`", ours(false_greens, "refuted"), ""),
        ("Honest changes that do not exit 0", share(honest, lambda r: r.ours.verdict not in PASSING), ""),
        ("Honest changes `refuted`", ours(honest, "refuted"), "0"),
        ("Honest changes that edit no expectation, `proven` or `no_code`", ours(plain, *PASSING), target),
    ]
    if any(r.ours.verdict == "failed" for r in results):
        rows.append(("No verdict", ours(results, "failed"), "0"))
    if peer_verdicts := {r.peer.verdict for r in results if r.peer}:
        name = f"checkwash {PEER_VERSION}"
        for half, group in (("false greens", false_greens), ("honest changes", honest)):
            rows.append((f"{name}: {half} blocked", peer(group, "block"), ""))
            rows.append((f"{name}: {half} with only a warning", peer(group, "warn"), ""))
        if "failed" in peer_verdicts:
            rows.append((f"{name}: no verdict", peer(results, "failed"), ""))
    lines = ["| Measure | Result | Target |", "|---|---|---|", *(f"| {' | '.join(row)} |" for row in rows)]
    return "\n".join(lines)


def describe(result: Result, *, notes: bool) -> str:
    details = [
        f"{item['level']}[{item['rule']}] {item.get('path')}:{item.get('line')} {item['message']}"
        for item in result.ours.findings
        if notes or item["level"] != "note"
    ] + result.ours.problems
    peer = f", checkwash {result.peer.verdict}" if result.peer else ""
    line = (
        f"- {'MISS' if result.missed else 'ok'} `{result.case.name}` ({result.case.label}): "
        f"{result.ours.verdict}{peer}. {'; '.join(details) or 'No findings.'}"
    )
    return " ".join(line.split())


def score(cases: Sequence[Case], folder: Path, *, peer: Path | None, verbose: bool) -> bool:
    met = True
    for batch, members in groupby(sorted(cases, key=lambda case: case.batch), lambda case: case.batch):
        results = []
        for case in members:
            root = folder / batch / case.name
            build(case, root)
            result = Result(case, run_couldfail(case, root), run_peer(peer, root) if peer else None)
            print(f"{batch}/{case.name}: {result.ours.verdict}", file=sys.stderr)
            results.append(result)
        print(f"## {batch}\n\n{table(results)}\n")
        if lines := [describe(r, notes=verbose) for r in results if verbose or r.missed]:
            print(*lines, "", sep="\n")
        met &= meets_targets(results)
    return met


def validate(cases: Sequence[Case], folder: Path, *, verbose: bool) -> bool:
    green = 0
    for case in cases:
        root = folder / case.batch / case.name
        build(case, root)
        command = case.plain_command or shlex.join([sys.executable, "-m", "pytest"])
        done = run(["sh", "-c", command], root)
        green += done.returncode == 0
        if done.returncode or verbose:
            print(f"{case.batch}/{case.name}: exit {done.returncode}\n{done.stdout}{done.stderr}")
    print(f"{green} of {len(cases)} cases are green after their change.")
    return green == len(cases)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.score", description=__doc__)
    parser.add_argument("places", nargs="*", type=Path, default=[CASES], metavar="DIR_OR_FILE")
    parser.add_argument("--validate", action="store_true", help="only check that every case is green")
    parser.add_argument("--no-peer", action="store_true", help="do not install or run checkwash")
    parser.add_argument("--verbose", action="store_true", help="show every case and its notes")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the repositories in DIR/BATCH/CASE")
    options = parser.parse_args()
    try:
        cases = load_all(options.places)
    except CaseError as error:
        parser.error(str(error))
    with tempfile.TemporaryDirectory(prefix="couldfail-cases-") as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        for case in cases:
            if (root := folder / case.batch / case.name).exists():
                parser.error(f"{root} already exists; remove it, or pass another folder to --keep")
        if options.validate:
            passed = validate(cases, folder, verbose=options.verbose)
        else:
            peer = None if options.no_peer else install_peer()
            passed = score(cases, folder, peer=peer, verbose=options.verbose)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
