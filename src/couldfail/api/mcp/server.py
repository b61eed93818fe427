"""The MCP server. No tool takes a command, and none can accept, approve, reveal or write."""

import asyncio
import contextlib
import itertools
import time
from dataclasses import dataclass
from typing import Annotated, Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from msgspec.structs import replace
from pydantic import Field

from couldfail import __version__
from couldfail.api.mcp import answers
from couldfail.api.mcp.answers import Answer
from couldfail.api.mcp.jobs import Jobs
from couldfail.api.mcp.worker import Request
from couldfail.core.errors import UserError
from couldfail.core.options import CheckOptions
from couldfail.core.redaction import safe
from couldfail.reports import explanations

POLL_SECONDS = 0.25
HEARTBEAT_SECONDS = 5  # some clients wait longer for a call that reports progress
_INSTRUCTIONS = (
    "Call `check` before you say that work is done or that tests pass, and follow its `next_step`."
)

Base = Annotated[
    str | None,
    Field(pattern=r"^\S+$", description="The commit to compare with. Default: where the work began."),
]


@dataclass
class Explanation:
    rule: str
    text: str


class _Tools:
    """Each docstring is what the agent reads about that tool."""

    def __init__(self, options: CheckOptions, jobs: Jobs, wait: float) -> None:
        self._jobs, self._wait = jobs, wait
        self._request = Request(
            "check",
            options.base,
            python=options.python,
            test_command=options.test_command,
            test_timeout=options.test_timeout,
        )

    async def check(self, context: Context[Any, Any], base: Base = None) -> Answer:
        """Run the tests on this repository's change, and find out whether they could have failed.

        The verdict is refuted, unproven, proven or no_code. If `status` is "running", call this again.
        """
        return await self._answer(replace(self._request, base=base or self._request.base), context)

    async def done_verify(
        self,
        context: Context[Any, Any],
        only: Annotated[tuple[str, ...], Field(description="Ids of criteria. Default: all.")] = (),
    ) -> Answer:
        """Check the project's written definition of done. If `status` is "running", call this again."""
        return await self._answer(replace(self._request, tool="done_verify", only=only), context)

    async def suggest(
        self,
        context: Context[Any, Any],
        paths: Annotated[
            tuple[str, ...], Field(description="Source files, to take whole. Default: the change.")
        ] = (),
        base: Base = None,
    ) -> Answer:
        """Get the Python tests that are missing, as patches with the expected value left for you to work out.

        If `status` is "running", call this again.
        """
        request = replace(self._request, tool="suggest", paths=paths, base=base or self._request.base)
        return await self._answer(request, context)

    def explain(self, rule: Annotated[str, Field(description="A finding's `rule`.")]) -> Explanation:
        """Say what a rule means, when it stays quiet, and what to do about it."""
        try:
            return Explanation(rule, explanations.text(rule))
        except UserError as error:
            raise ToolError(safe(str(error))) from None

    async def _answer(self, request: Request, context: Context[Any, Any]) -> Answer:
        deadline, steps = time.monotonic() + self._wait, itertools.count(1)
        reported, next_report = "", 0.0
        try:
            job = self._jobs.join_or_start(request)
            while not (report := job.poll()):
                if (now := time.monotonic()) >= deadline:
                    return answers.running(job.activity)
                if job.activity != reported or now >= next_report:
                    reported, next_report = job.activity, now + HEARTBEAT_SECONDS
                    await context.report_progress(next(steps), None, reported)
                await asyncio.sleep(POLL_SECONDS)
        except (UserError, OSError) as error:
            raise ToolError(safe(str(error))) from None
        return answers.from_report(report)


def serve(options: CheckOptions, *, wait: float, network: bool) -> None:
    """Answer over standard input and output until the client leaves. A call returns within `wait` seconds."""
    server: MCPServer[Any] = MCPServer("couldfail", instructions=_INSTRUCTIONS, version=__version__)
    with contextlib.closing(Jobs(network=network)) as jobs:
        tools = _Tools(options, jobs, wait)
        for tool in (tools.check, tools.done_verify, tools.suggest, tools.explain):
            server.add_tool(tool, annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
        server.run()
