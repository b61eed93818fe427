"""Runs jobs in parallel, adding a worker when it saves more time than it costs."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from couldfail.engine.lab.lab import Worker
from couldfail.engine.mutation.runner import MutantRunner
from couldfail.system import process

T = TypeVar("T")


def _worth_starting(runner: MutantRunner, items: int, seconds: float) -> int:
    lab = runner.lab
    if lab.isolation.why_serial or lab.runner.is_compiled:
        return 1
    jobs = lab.config.jobs or process.cores()
    is_asked = lab.config.jobs and items >= 2 * jobs
    wanted = jobs if is_asked else max(int(seconds / max(2 * runner.start_up, 1.0)), lab.workers_started)
    return max(1, min(jobs, wanted, items))


def share(runner: MutantRunner, items: Sequence[T], seconds: float, job: Callable[[Worker, T], None]) -> None:
    """Do a job on each item, until one raises. `seconds` estimates them all."""
    if not items:
        return
    queue = deque(items)
    errors: list[BaseException] = []

    def work(worker: Worker) -> None:
        while not errors:
            try:
                item = queue.popleft()
            except IndexError:
                return
            try:
                job(worker, item)
            except BaseException as error:
                errors.append(error)

    workers = [runner.lab.worker(number) for number in range(_worth_starting(runner, len(items), seconds))]
    threads = [  # the context holds this check's secrets and parser
        threading.Thread(target=contextvars.copy_context().run, args=(work, worker), daemon=True)
        for worker in workers
    ]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except BaseException as error:
        errors.append(error)
        with process.stopping(threads):
            for thread in threads:
                if thread.is_alive():
                    thread.join(5)
        raise
    if errors:
        raise errors[0]
