"""Asks a grader about planted answers: concurrently, within a limit, and so that a run can be resumed."""

import contextlib
import hashlib
import json
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from couldfail.core.errors import NotMeasured
from couldfail.judge.answers import Planted
from couldfail.judge.graders import Grader
from couldfail.system import private

GIVE_UP_AFTER = 40  # failures, with not one verdict
Outcome = bool | NotMeasured | None  # None: it was not asked


def _key(planted: Planted) -> str:
    asked = [planted.example.input, planted.example.reference, planted.answer, planted.repeat]
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()[:32]


class Calls:
    def __init__(self, grader: Grader, jobs: int, most: int | None, journal: Path | None = None) -> None:
        """The journal has a line for each verdict so far: a digest of the call, then 1 or 0."""
        self.grader, self.jobs, self.most, self.journal = grader, jobs, most, journal
        self.made = 0
        self._failures = 0
        self._lock = threading.Lock()
        lines = journal.read_text(errors="replace").splitlines() if journal and journal.exists() else []
        self._known = {line[:-2]: line[-1] == "1" for line in lines if line[-2:] in (" 0", " 1")}

    def ask(self, planted: Sequence[Planted]) -> list[Outcome]:
        distinct = {_key(each): each for each in planted}
        with contextlib.ExitStack() as stack:
            pool = ThreadPoolExecutor(self.jobs)
            stack.callback(pool.shutdown, wait=False, cancel_futures=True)
            outcomes = dict(zip(distinct, pool.map(self._one, distinct, distinct.values()), strict=True))
        return [outcomes[_key(each)] for each in planted]

    def _one(self, key: str, planted: Planted) -> Outcome:
        with self._lock:
            if key in self._known:
                return self._known[key]
            if self.made == self.most or (self._failures >= GIVE_UP_AFTER and not self._known):
                return None
            self.made += 1
        try:
            passed = self.grader(planted.example.input, planted.example.reference, planted.answer)
        except NotMeasured as error:
            with self._lock:
                self._failures += 1
            return error
        with self._lock:
            self._known[key] = passed
            if self.journal:
                private.make_folder(self.journal.parent)
                with open(self.journal, "a", opener=private.opener) as stream:
                    stream.write(f"{key} {passed:d}\n")
        return passed
