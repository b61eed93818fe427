"""Confines a whole check. Hooks and the MCP server run outside the agent's sandbox, and a check runs the agent's code."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from couldfail.core import config
from couldfail.core.errors import UserError
from couldfail.engine.lab.scratch import scratch_folder
from couldfail.system import private, process, sandbox, state
from couldfail.system.janitor import short_folder
from couldfail.system.sandbox.rules import Confinement

UNCONFINED = f"nothing on this machine can confine the tests: {sandbox.HOW_TO_GET_ONE}"


class Enclosure(NamedTuple):
    """What to start the check's process with."""

    scratch: Path
    env: dict[str, str]
    box: process.Starter | None
    is_strict: bool  # as strict as the sandbox that each experiment would get inside it


def is_possible(root: str, base: str | None) -> bool:
    """Whether there is a sandbox, or the base commit says that none is wanted."""
    return bool(sandbox.available()) or not _wants_confinement(root, base)


@contextlib.contextmanager
def opened(*, network: bool) -> Iterator[Enclosure]:
    """The process may write only its temporary folder and couldfail's cache."""
    from couldfail.engine.runners import registry  # which a hook that runs no tests has no time to import

    with scratch_folder() as scratch:
        env, box = {**os.environ, "TMPDIR": (temporary := short_folder(scratch))}, None
        if sandbox.available():
            private.make_folder(cache := state.cache_folder())
            for toolchain in registry.NATIVE:
                env |= toolchain.read_only_home_variables(cache)
            rules = Confinement(frozenset({temporary, os.path.realpath(cache)}), network=network)
            box = sandbox.create(rules, scratch)
        yield Enclosure(scratch, env, box, is_strict=bool(box) and not network)


def _wants_confinement(root: str, base: str | None) -> bool:
    def read(name: str) -> bytes | None:
        done = process.run(["git", "cat-file", "blob", f"{base or 'HEAD'}:{name}"], cwd=Path(root))
        return done.stdout if done.status == 0 else None

    try:
        return config.load(read, "on the base").confine
    except UserError:
        return True
