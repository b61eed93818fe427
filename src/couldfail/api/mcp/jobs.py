"""A check that outlives the call that started it, as many clients give up on a call after 60 seconds."""

import contextlib
import sys
from pathlib import Path

import msgspec
from msgspec.structs import replace

from couldfail.agents.hooks import enclosure, policy
from couldfail.agents.record import fingerprints
from couldfail.api.mcp.worker import News, Request
from couldfail.core.errors import UserError
from couldfail.core.model import Report
from couldfail.core.options import Suite
from couldfail.system import process, repo_paths
from couldfail.system.repo_paths import RepoPaths


class Job:
    def __init__(self, request: Request, repo: RepoPaths, state: str, *, network: bool) -> None:
        self.state = state  # the fingerprint of the files that it checks
        self.activity = "reading the change"
        self._result: News | None = None
        self._unfinished_line = b""
        with contextlib.ExitStack() as stack:
            place = stack.enter_context(enclosure.opened(network=network))
            output = stack.enter_context((place.scratch / "news").open("wb"))
            self._news = stack.enter_context((place.scratch / "news").open("rb"))
            order = msgspec.json.encode(replace(request, is_confined=place.is_strict)).decode()
            argv = [sys.executable, "-P", "-m", "couldfail.api.mcp.worker", order]
            self._child = process.Child(
                argv, cwd=Path(repo.root), env=place.env, output=output, sandbox=place.box
            )
            stack.callback(self._child.stop)
            self._closing = stack.pop_all()

    def poll(self) -> Report | None:
        """Return the report, or None while the check runs. Raises UserError if it ended without one."""
        if self._result is None:
            status = self._child.wait(0)
            self._read_news()
            if status is None and self._result is None:
                return None
            self.close(f"the check ended with status {status} and no verdict; `couldfail check` shows why")
        assert self._result
        if not self._result.report:
            raise UserError("no-verdict", str(self._result.error))
        return self._result.report

    def _read_news(self) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + self._news.read()).split(b"\n")
        for line in lines:
            with contextlib.suppress(msgspec.DecodeError):  # such as a warning
                news = msgspec.json.decode(line, type=News)
                self.activity = news.activity or self.activity
                self._result = news if news.report or news.error else self._result

    @property
    def is_over(self) -> bool:
        return self._result is not None

    def close(self, why: str) -> None:
        """`why` is for a call that still waits for it."""
        self._result = self._result or News(error=why)
        self._closing.close()


class Jobs:
    """The latest job of each tool."""

    def __init__(self, *, network: bool) -> None:
        self._network = network
        self._latest: dict[str, tuple[Request, Job]] = {}

    def join_or_start(self, request: Request) -> Job:
        """Join the job that is checking the same thing, or start one in its place."""
        repo = repo_paths.here()
        state = fingerprints.take(repo).id
        if earlier := self._latest.get(request.tool):
            asked, job = earlier
            if (asked, job.state) == (request, state) and not job.is_over:
                return job
            job.close("a later call replaced this check")
        if not enclosure.is_possible(repo.root, None):
            raise UserError("no-sandbox", enclosure.UNCONFINED)
        chosen = policy.load(repo.folder)
        fixed = (
            () if request.test_command or request.python else tuple(Suite(**each) for each in chosen.suites)
        )
        job = Job(replace(request, suites=fixed), repo, state, network=self._network or chosen.settle_network)
        self._latest[request.tool] = request, job
        return job

    def close(self) -> None:
        for _, job in self._latest.values():
            job.close("the server is stopping")
