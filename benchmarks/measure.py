"""Time and memory of a command's whole process tree, orphans included. Linux only.

Each measurement forks a supervisor that adopts orphans and has no other children, so the kernel's
account of its children is exactly the command's cost. The caller samples memory from outside.
"""

import ctypes
import os
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
POLL_SECONDS = 0.005
SAMPLE_SECONDS = 0.02


@dataclass(frozen=True)
class Measurement:
    status: int | None  # None when the time ran out
    stdout: str
    stderr: str
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int = 0  # the highest sampled sum of proportional set sizes


def measure(command: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float) -> Measurement:
    """Run a command until its last descendant ends. After `timeout` seconds, kill them all."""
    with ProcessPoolExecutor(1, mp_context=get_context("fork")) as pool:
        supervisor = pool.submit(os.getpid).result()
        running = pool.submit(_supervise, command, cwd, env, timeout)
        peak, started = 0, time.monotonic()
        # Looking costs CPU, so a long run is looked at less often.
        while not wait([running], max(SAMPLE_SECONDS, (time.monotonic() - started) / 200)).done:
            peak = max(peak, sum(map(_pss_bytes, _descendants(supervisor))))
        return replace(running.result(), peak_bytes=peak)


def _supervise(command: Sequence[str], cwd: Path, env: Mapping[str, str], timeout: float) -> Measurement:
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot adopt orphaned processes")
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.monotonic()
        try:
            child = subprocess.Popen(
                command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
            status = _wait_for_tree(child, start + timeout)
        finally:
            _kill_descendants()
        wall = time.monotonic() - start
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        stdout.seek(0)
        stderr.seek(0)
        out, err = (stream.read().decode(errors="replace") for stream in (stdout, stderr))
    return Measurement(status, out, err, wall, usage.ru_utime + usage.ru_stime)


def _wait_for_tree(child: subprocess.Popen[bytes], deadline: float) -> int | None:
    while time.monotonic() < deadline:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return child.returncode
        if pid == child.pid:
            child.returncode = os.waitstatus_to_exitcode(status)
        elif pid == 0:
            time.sleep(POLL_SECONDS)
    return None


def _kill_descendants() -> None:
    with suppress(ChildProcessError):
        while True:
            for pid in _descendants(os.getpid()):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                time.sleep(POLL_SECONDS)


def _descendants(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb") as stat:
            parent = int(stat.read().rpartition(b")")[2].split()[1])
            children.setdefault(parent, []).append(int(name))
    tree = [root]
    for pid in tree:
        tree.extend(children.pop(pid, ()))
    return tree[1:]


def _pss_bytes(pid: int) -> int:
    """A process's share of physical memory, so that pages shared after a fork count once."""
    with suppress(OSError), open(f"/proc/{pid}/smaps_rollup", "rb") as lines:
        return next((int(line.split()[1]) * 1024 for line in lines if line.startswith(b"Pss:")), 0)
    return 0
