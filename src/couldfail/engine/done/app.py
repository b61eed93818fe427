"""Starts an app in a scratch copy, waits for it, and has a browser visit it."""

import contextlib
import importlib.util
import json
import os
import shutil
import socket
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from typing import Any

import msgspec

from couldfail.core import screening
from couldfail.core.errors import NotMeasured, Refused
from couldfail.core.words import clip, tail
from couldfail.engine.done import evidence
from couldfail.engine.done.criteria import BrowserStep
from couldfail.engine.done.criterion_run import CriterionOutcome, CriterionRun
from couldfail.engine.lab.lab import Worker
from couldfail.system import programs

BROWSER_START_SECONDS = 30


def _chromium() -> str:
    if not all(map(importlib.util.find_spec, ("playwright", "pixelmatch", "PIL"))):
        raise NotMeasured("it needs couldfail's `browser` extra; install couldfail[browser]")
    if not (found := programs.chromium()):
        raise NotMeasured("no Chromium is on PATH; install it")
    return found


def _free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def _answers(url: str) -> bool:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=3).close()
    except urllib.error.HTTPError as error:
        return error.code not in (502, 503)
    except (OSError, HTTPException):
        return False
    return True


def visit(attempt: CriterionRun, steps: Sequence[BrowserStep]) -> CriterionOutcome:
    """The outcome's files hold `screenshot.png`, taken after the last step or the one that failed."""
    check, chromium, port = attempt.criterion.check, _chromium(), _free_port()
    start, url = (text.replace("{port}", port) for text in (check.start or "", check.url))
    if not url.startswith(("http://", "https://")):
        raise NotMeasured(f"its url {url!r} does not start with http://")
    if _answers(url):
        raise NotMeasured(
            f"something answers at {url} already; stop it, or use {{port}} in `start` and `url`"
        )
    deadline = time.monotonic() + attempt.criterion.timeout
    with attempt.copy() as worker:
        with worker.executor.command(
            start, {"PORT": port, "BROWSER": "none"}, is_users_own=True, watch=attempt.is_watched
        ) as started:
            app = started.child
            while (
                not (is_up := _answers(url)) and not (status := app.wait(0.1)) and time.monotonic() < deadline
            ):
                time.sleep(0.1 if status == 0 else 0)  # it may have left a server in the background
            if is_up:
                order = {
                    "chromium": chromium,
                    "url": url,
                    "steps": msgspec.to_builtins(steps),
                    "viewport": check.viewport,
                }
                outcome = _drive(order | {"is_still": check.kind == "pixels"}, steps, worker, deadline)
            else:
                how = (
                    f"exited {status}" if status else f"did not answer within {attempt.criterion.timeout:g} s"
                )
                outcome = CriterionOutcome(
                    "no_answer", f"the app never started: `{check.start}` {how}", exit_status=status
                )
        if outcome.status != "holds" and started.refused:
            raise Refused(started.refused[0])
        outcome.command, output = check.start, worker.executor.output()
        outcome.witness = outcome.witness or (None if is_up else tail(output, 4))
        outcome.files |= {
            "log.txt": output.encode(),
            **evidence.artefacts(attempt.criterion, worker.workspace.tree),
        }
    return outcome


def _drive(
    order: dict[str, Any], steps: Sequence[BrowserStep], worker: Worker, deadline: float
) -> CriterionOutcome:
    """In a process of its own, so that a hung browser can be ended like any other."""
    shutil.rmtree(home := worker.workspace.folder / "browser", ignore_errors=True)
    home.mkdir()
    (home / "order.json").write_text(json.dumps(order))
    env = {**os.environ, "XDG_CONFIG_HOME": str(home), "XDG_CACHE_HOME": str(home)}
    env["TMPDIR"] = worker.executor.temporary
    child = worker.executor.helper(
        [sys.executable, "-P", "-m", "couldfail.engine.done.driver"], home, env, home / "log"
    )
    try:
        status = child.wait(max(deadline - time.monotonic(), 0) + BROWSER_START_SECONDS)
    finally:
        child.stop()
    if status is None:
        return CriterionOutcome("no_answer", "the browser was stopped, as the page hangs")
    if status:
        said = screening.ending(home / "log")
        causes = [line for line in said.splitlines() if "Error:" in line or "FATAL" in line]
        raise NotMeasured(f"the browser did not run: {clip(causes[-1], 300) if causes else tail(said, 2)}")
    seen = json.loads((home / "result.json").read_text())
    failed = seen["failed"]
    lines = [
        f"{'FAILED' if n == failed else 'ok'}: {step}"
        for n, step in enumerate(steps)
        if failed is None or n <= failed
    ]
    outcome = CriterionOutcome(
        "holds", f"all {len(steps)} steps passed", files={"steps.txt": "\n".join([*lines, ""]).encode()}
    )
    with contextlib.suppress(FileNotFoundError):
        outcome.files["screenshot.png"] = (home / "screenshot.png").read_bytes()
    if failed is not None:
        actions = [step for step in steps[: max(failed, 0)] if step.do]
        after = f", after `{actions[-1]}`" if actions else ""
        what = f"step {failed + 1} fails{after}: {steps[failed]}" if failed >= 0 else "the page does not load"
        outcome.status, outcome.detail, outcome.witness = "fails", what, seen["error"]
    elif seen["idle"]:
        outcome.doubt = f"what is expected after `{steps[seen['idle'][0]]}` held before it too"
    return outcome
