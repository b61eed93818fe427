"""Reads the result files of evaluation tools. Each module has a `read` that gives None for another's file."""

from collections.abc import Sequence

from couldfail.judge.logs import deepeval, inspect_ai, promptfoo
from couldfail.judge.rows import Row, Table


def recognise(objects: Sequence[Row], path: str) -> Table | None:
    """`objects` are those of a JSON or JSON Lines file."""
    tables = (tool.read(objects, path) for tool in (inspect_ai, promptfoo, deepeval))
    return next((table for table in tables if table), None)
