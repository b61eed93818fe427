"""What the lab wants from this run, and the events that go back to it."""

from __future__ import annotations

import marshal
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HIT = "__couldfail_hit__"  # the built-in name under which each traced statement counts itself
RAISED = "__couldfail_raised__"  # and the one that is called when an exception passes

# A file mode with high bits that the kernel ignores. The sandbox's supervisor lets such an open go ahead unseen,
# which saves each of the probe's events a round trip. Landlock still checks it.
UNWATCHED_MODE = 0x0CF00000 | 0o600


class Real:
    """Functions taken before any test can replace them, where freezegun and pyfakefs do not look."""

    open, read, write, close, getpid = os.open, os.read, os.write, os.close, os.getpid
    clock = time.clock_gettime
    flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT


class Order:
    root: str  # the user's work tree
    main_checkout = ""  # if that is a linked worktree, where an editable install may lead
    tree: str  # the scratch copy
    boot: str  # the folder that starts the probe when it is on PYTHONPATH
    cache: str
    temporary: str  # this worker's TMPDIR
    events: str
    own_resources: str  # the file that lists the ports and temporary files of this worker's runs
    lsof = ""  # the program to ask about other processes, where there is no procfs
    private: list[str]  # the folders that are this worker's to write
    record: bool  # report effects outside them
    confinement: dict[str, Any] | None  # or refuse all but these
    copies: str  # the folder for private copies of SQLite databases
    databases: dict[str, Any]  # how to name and track the run's own; empty to leave them alone
    site_folders: list[str]
    packages: dict[str, str]  # the project's importable names -> their folder or file in the tree

    trace: dict[str, dict[tuple[int, int], int]]  # file -> (line, column) of a statement -> its number
    packed_trace = b""
    observe: bool  # report warnings, programming errors and uses of mocks
    uses: dict[int, bytes]  # by traced statement, how it uses the objects that it names; packed
    test_files: frozenset[str]  # those of the project that hold tests or their helpers
    undo: tuple[str, ...]  # the targets of patches that are to have no effect
    record_calls: list[tuple[str, str, int]]  # the file, name and line of the functions whose calls to report
    edited: list[str]
    tests: list[str] | None  # run these alone, in this order
    files: list[str] | None  # collect these alone
    adds_files: bool  # even where the command names others
    keep_order: bool  # run `tests` in the order of collection; a file then stands for its tests
    mapping: bool  # record which functions each test enters
    record_inputs: bool  # and what the run reads
    plant: str | None  # replace this test with a failure, or with a pass
    plant_fails: bool
    as_is: bool  # leave the project's coverage, workers and reporting alone
    explain: bool  # keep the runner's account of failures
    stop_at_first: bool
    patience: tuple[float, float] | None  # seconds and CPU seconds after which a test fails as hanging
    limits: dict[str, float]  # CPU seconds for each test
    swaps: list[tuple[str, str, int, int]]  # file, source of a function, after which line, by how many
    channel: int | None  # the socket on which to serve forks
    collect_first: bool
    reuse: bool  # serve runs in this process, and not in forks
    preload: list[str]  # the modules to import before that

    def load(self, file: str) -> None:
        self.file = file
        descriptor = Real.open(file, os.O_RDONLY)
        try:
            data = b"".join(iter(lambda: Real.read(descriptor, 1 << 20), b""))
        finally:
            Real.close(descriptor)
        known = self.packed_trace
        vars(self).update(marshal.loads(data))
        if self.packed_trace != known:  # a fork mostly has it already
            self.trace = marshal.loads(self.packed_trace)
            self._traced_names = {path.rpartition("/")[2] for path in self.trace}

    def relative(self, file: object) -> str:
        """A file's path from the top of the tree; its whole path when it lies elsewhere."""
        path = str(file)
        if not path.startswith(self.tree + "/") or "/." in path:
            path = os.path.realpath(path)
        return path[len(self.tree) + 1 :] if path.startswith(self.tree + "/") else path

    def spots(self, file: str) -> dict[tuple[int, int], int] | None:
        if file.rpartition("/")[2] not in self._traced_names and not os.path.islink(file):
            return None
        # An install may be a tree of links.
        return self.trace.get(self.relative(file)) or self.trace.get(self.relative(os.path.realpath(file)))


order = Order()


def now() -> float:
    return Real.clock(time.CLOCK_MONOTONIC)


def _json(value: Any) -> str:
    """The json module would cost every subprocess an import, and tests may have patched it."""
    if isinstance(value, str):
        escaped = value.replace("\\", "\\\\").replace('"', '\\"')
        if not escaped.isprintable():
            escaped = "".join(c if c >= " " else f"\\u{ord(c):04x}" for c in escaped)
        return f'"{escaped}"'
    if isinstance(value, dict):
        return "{" + ",".join(f"{_json(key)}:{_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, (list, tuple, set)):
        return "[" + ",".join(map(_json, value)) + "]"
    return "null" if value is None else str(value).lower()


def emit(kind: str, **fields: Any) -> None:
    """Append one line of JSON. The file is opened each time, as tests may close or count descriptors."""
    line = _json({"kind": kind, "pid": Real.getpid(), "time": now(), **fields}) + "\n"
    try:
        descriptor = Real.open(order.events, Real.flags, UNWATCHED_MODE)
    except OSError:
        return  # the check is over, or a test has dropped its privileges
    try:
        Real.write(descriptor, line.encode("utf-8", "backslashreplace"))
    finally:
        Real.close(descriptor)
