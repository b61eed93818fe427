"""Keeps one map for each repository and test command, in the cache folder."""

import contextlib
import datetime
import hashlib
import os
import zlib
from pathlib import Path

import msgspec

from couldfail.change.files import Change
from couldfail.core.redaction import values
from couldfail.engine.lab.dependence import Dependence
from couldfail.engine.runners.base import Run
from couldfail.languages.base import Measurable, Parts
from couldfail.probe import reads
from couldfail.system import state

VERSION = 2
MOST_MAPS = 20


class CodeMap(msgspec.Struct):
    version: int
    seconds: float  # of the whole run
    environment: str  # a stamp of the interpreter and its packages
    files: dict[str, str]  # the blob id of each file of the snapshot
    uncommitted: dict[str, Parts]  # the source that git may never hold
    tests: list[str]
    test_seconds: list[float]
    # Tests that may reach more than is known: they did not pass, or they use a program or a service.
    unsure: list[int]
    runners: dict[str, list[int]]  # `path::function` -> tests
    everywhere: set[str]  # functions whose effect any test may see
    day: datetime.date
    dependence: Dependence
    ignored: dict[str, str]  # the stamp of each ignored file
    written: list[str]  # the project's files that the run itself wrote
    texts: set[str]  # these four are as in `Inputs`
    collected: set[str]
    imported: set[str]
    leftovers: set[str]


def location(change: Change, command: str) -> Path:
    key = hashlib.sha256(os.fsencode(change.repository.common_dir) + b"\0" + os.fsencode(command))
    return state.cache_folder() / "maps" / key.hexdigest()[:24]


def load(file: Path) -> CodeMap | None:
    """A map that is missing, damaged or of another version is made again by the next full run."""
    try:
        found = msgspec.msgpack.decode(zlib.decompress(file.read_bytes()), type=CodeMap)
    except (OSError, zlib.error, msgspec.DecodeError):
        return None
    return found if found.version == VERSION else None


def _uncommitted(change: Change) -> dict[str, Parts]:
    return {
        changed.path: parts
        for changed in change.files
        if changed.new and isinstance(changed.language, Measurable)
        if (parts := changed.language.parts(changed.new.data))
    }


def save(file: Path, change: Change, run: Run, environment: str, ignored: dict[str, str]) -> None:
    assert run.entries and run.inputs
    tests = [test for test in run.tests.values() if not test.is_file]
    if any(values.known().find("\n".join(test.id for test in tests))):
        return  # a redacted id would select no test, so such a suite gets no map
    number = {test.id: place for place, test in enumerate(tests)}
    unseen = (reads.PROGRAM, *[reads.CONNECTION] * bool(run.footprint.services))
    opaque = {test for name in unseen for test in run.entries.tests.get(name, ())}
    found = CodeMap(
        version=VERSION,
        seconds=run.seconds,
        environment=environment,
        files={path: entry.oid for path, entry in change.paths("new").items()},
        uncommitted=_uncommitted(change),
        tests=[test.id for test in tests],
        test_seconds=[test.seconds for test in tests],
        unsure=[number[test.id] for test in tests if test.outcome != "passed" or test.id in opaque],
        runners={
            name: sorted({number[t] for t in ids if t in number}) for name, ids in run.entries.tests.items()
        },
        everywhere=run.entries.everywhere,
        day=datetime.date.today(),
        dependence=Dependence.from_inputs(run.inputs),
        ignored=ignored,
        written=run.written,
        texts=run.inputs.texts,
        collected=run.inputs.collected,
        imported=run.inputs.imported,
        leftovers=run.inputs.leftovers,
    )
    with contextlib.suppress(OSError, UnicodeEncodeError):  # a read-only home costs only speed
        state.write_atomically(file, zlib.compress(msgspec.msgpack.encode(found), 1))
        for old in state.all_but_newest(file.parent, MOST_MAPS):
            old.unlink()
