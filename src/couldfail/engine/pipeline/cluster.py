"""Runs shards on a Dask cluster, and again when its workers are lost or restart."""

import contextlib
import io
import os
import shutil
import sys
import tarfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from couldfail import __version__
from couldfail.change.git import clean_environment
from couldfail.core.errors import UserError
from couldfail.core.model import Report
from couldfail.core.words import some, tail
from couldfail.engine.lab.scratch import scratch_folder
from couldfail.engine.pipeline import shards
from couldfail.engine.pipeline.checker import Checker
from couldfail.engine.pipeline.mutate import MutateOptions
from couldfail.system import process
from couldfail.system.log import warn

SHARDS_PER_WORKER = 2  # so that a slow or lost one holds up little
RESTARTS = 3  # how often all workers may be lost
RESTART_SECONDS = 60.0
_LOOK_SECONDS = 0.5
_DESCRIBE = (
    "import sys, importlib.metadata as m; print('Python==%d.%d' % sys.version_info[:2], "
    "*{'%s==%s' % (d.metadata['Name'], d.version) for d in m.distributions()})"
)


@dataclass(frozen=True)
class Parcel:
    """The snapshot, and enough of the base to diff it."""

    name: str
    base: str
    objects: bytes
    files: bytes
    tracked: list[str]


def _pack(checker: Checker) -> Parcel:
    change, contents = checker.change, checker.contexts[0].lab.contents
    listed = change.repository.git("rev-list", "--objects", "--max-count=1", change.base.commit)
    copied = [
        path
        for path in contents.copied
        if "node_modules/" not in path and os.path.lexists(change.root / path)
    ]
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w:gz", compresslevel=1) as archive:
        for path in copied:
            archive.add(change.root / path, path, recursive=False)
    objects = change.repository.git("pack-objects", "--stdout", stdin=listed)
    return Parcel(change.root.name, change.base.commit, objects, stream.getvalue(), list(change.paths("new")))


def _unpack(parcel: Parcel, root: Path) -> None:
    def git(*args: str, stdin: bytes = b"") -> None:
        if (done := process.run(["git", *args], cwd=root, env=clean_environment(), stdin=stdin)).status:
            raise RuntimeError(f"`git {args[0]}` failed: {done.stderr.decode(errors='replace')}")

    root.mkdir()
    with tarfile.open(fileobj=io.BytesIO(parcel.files)) as archive:
        archive.extraction_filter = getattr(tarfile, "tar_filter", None)  # new in Python 3.11.4
        archive.extractall(root)
    git("init", "--quiet", "--template=", f"--object-format={'sha256' if len(parcel.base) == 64 else 'sha1'}")
    git("index-pack", "--stdin", stdin=parcel.objects)
    (root / ".git" / "shallow").write_text(f"{parcel.base}\n")
    (root / ".git" / "info").mkdir(exist_ok=True)
    (root / ".git" / "info" / "exclude").write_text("*\n")  # the snapshot is what is added here, and no more
    git("update-ref", "HEAD", parcel.base)
    git(
        "update-index",
        "--add",
        "--remove",
        "-z",
        "--stdin",
        stdin=b"".join(os.fsencode(p) + b"\0" for p in parcel.tracked),
    )


def _interpreter(python: str | None) -> str:
    return python if python and os.path.exists(python) else shutil.which("python") or sys.executable


def describe(python: str | None) -> list[str]:
    """The versions of couldfail, Python and its packages, which a worker must match."""
    packages = (
        process.run([_interpreter(python), "-I", "-c", _DESCRIBE]).stdout.decode().split() if python else []
    )
    return sorted({f"couldfail=={__version__}", *(package.lower() for package in packages)})


def run_shard(parcel: Parcel, words: Sequence[str], python: str | None) -> bytes:
    with scratch_folder() as scratch:
        _unpack(parcel, root := scratch / parcel.name)
        interpreter = ["--python", _interpreter(python)] if python else []
        argv = [sys.executable, "-P", "-m", "couldfail", "mutate", *words, *interpreter, "--format", "json"]
        done = process.run(argv, cwd=root, env=clean_environment())
    if done.status not in (0, 1, 3):
        raise RuntimeError(tail(done.stderr.decode(errors="replace"), 3))
    return done.stdout


def _same(parcel: Parcel) -> Parcel:
    """Return the parcel as a task's result, which Dask can make again if the worker that held it is lost."""
    return parcel


def _fit_workers(client: Any, python: str | None) -> list[str]:
    """The workers that have the project's environment."""
    own, found = describe(python), client.run(describe, python, on_error="return")
    lacks = {
        worker: [str(theirs)] if isinstance(theirs, Exception) else sorted(set(own) - set(theirs))
        for worker, theirs in found.items()
    }
    problems = [f"{worker} lacks {some(names)}" for worker, names in lacks.items() if names]
    if len(problems) == len(lacks):
        raise UserError(
            "bad-cluster",
            f"no worker has this project's environment: {some(problems) or 'there is no worker'}",
        )
    for problem in problems:
        warn(f"not using a worker: {problem!a}")
    return [worker for worker, names in lacks.items() if not names]


def _restarted_workers(client: Any, python: str | None) -> list[str]:
    deadline = time.monotonic() + RESTART_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(UserError):
            return _fit_workers(client, python)
        time.sleep(_LOOK_SECONDS)
    raise UserError(
        "bad-cluster",
        f"all workers were lost, and none with this project's environment came within {RESTART_SECONDS:g} s",
    )


def _results(
    client: Any, workers: list[str], python: str | None, parcel: Parcel, jobs: Sequence[Sequence[str]]
) -> Iterator[bytes]:
    """Each job's report. Dask moves a job among the workers named, but one that restarts has a new address."""
    waiting = dict(enumerate(jobs))
    for turn in range(RESTARTS + 1):
        workers = _restarted_workers(client, python) if turn else workers
        sent = client.submit(_same, parcel, workers=workers, pure=False)
        futures = {
            number: client.submit(run_shard, sent, words, python, workers=workers, pure=False)
            for number, words in waiting.items()
        }
        while waiting and not client.nthreads().keys().isdisjoint(workers):
            time.sleep(_LOOK_SECONDS)
            for number in [number for number in waiting if futures[number].done()]:
                try:
                    result = futures[number].result(timeout=RESTART_SECONDS)
                except TimeoutError:  # it went with its worker
                    continue
                except Exception as failure:
                    raise UserError("bad-cluster", f"a shard failed on its worker: {failure}") from None
                del waiting[number]
                yield result
        if not waiting:
            return
        client.cancel([sent, *futures.values()])
    raise UserError("bad-cluster", f"all workers were lost {RESTARTS + 1} times; they may be out of memory")


def mutate(checker: Checker, options: MutateOptions, address: str, more: Sequence[str]) -> Report:
    """Run the mutants in shards on the cluster at `address`. `more` are further flags for each shard."""
    try:
        import distributed
    except ImportError:
        raise UserError(
            "no-extra", "--scheduler needs couldfail's `cluster` extra; install couldfail[cluster]"
        ) from None
    dask: Any = distributed
    python = checker.contexts[0].lab.runner.environment().python
    try:
        client = dask.Client(address, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError("bad-cluster", f"no scheduler answers at {address}: {error}") from None
    with client:
        workers = _fit_workers(client, python)
        count = SHARDS_PER_WORKER * len(workers)
        words = [*options.arguments(checker), *more]
        jobs = [[*words, "--shard", f"{index}/{count}"] for index in range(1, count + 1)]
        parcel, reports = _pack(checker), []
        try:
            for result in _results(client, workers, python, parcel, jobs):
                reports.append(msgspec.json.decode(result, type=Report))
                if checker.progress:
                    checker.progress.advance(len(reports), count)
        except OSError as error:
            raise UserError("bad-cluster", f"the scheduler at {address} was lost: {error}") from None
    report = shards.merge(reports, options.floor)
    if not report.change or report.change.snapshot != checker.change.snapshot:
        raise UserError(
            "bad-cluster", "the workers saw another snapshot; submodules and git's filters cannot be shipped"
        )
    report.change = checker.change.summary()
    return report
