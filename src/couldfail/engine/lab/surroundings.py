"""Decides whether a suite's results can be reused, under which key, and where they are kept."""

import contextlib
import uuid
from pathlib import Path

import msgspec

import couldfail
from couldfail.core.litter import PACKAGES
from couldfail.engine.lab.dependence import Dependence, digest, ignored_files
from couldfail.engine.lab.lab import Lab
from couldfail.probe import reads
from couldfail.system import state

MOST_FILES = 30


def environment_key(lab: Lab) -> str | None:
    """Return a digest of what is known before the run, or None if results cannot be reused here.

    That is the toolchain, the settings, the ignored files and couldfail itself.
    """
    return lab.result(_environment_key)


def _environment_key(lab: Lab) -> str | None:
    if not lab.config.cache or lab.config.container or not (toolchain := lab.runner.toolchain_key()):
        return None
    if any(
        not (lab.change.root / path / "pyvenv.cfg").exists() and PACKAGES not in path
        for path in lab.contents.linked
    ):
        return None  # too large to look through
    own = [reads.stamp("open", str(file)) for file in sorted(Path(couldfail.__file__).parent.rglob("*.py"))]
    settings = msgspec.structs.replace(lab.config, jobs=None, fail_on="unproven")
    ignored = sorted(ignored_files(lab.change, lab.contents).items())
    return digest(toolchain, settings, own, ignored, lab.runner.environment())


def dependence(lab: Lab) -> Dependence | None:
    """Return what the suite read outside the repository, or None if it may depend on more than was seen."""
    inputs, seen = lab.suite.inputs, lab.suite.footprint
    if not inputs or inputs.programs or not seen.is_known:
        return None
    if lab.isolation.is_stateful or seen.programs or seen.databases:
        return None
    now = Dependence.from_inputs(inputs)
    return now.joined(lab.scope.dependence) if lab.scope.dependence else now


def outcome_key(lab: Lab) -> str | None:
    """Return a key for the outcomes of runs after the first, or None if none may be reused or kept.

    It changes with the environment's key, and whenever something that the suite read outside the snapshot has."""
    return lab.result(_outcome_key)


def _outcome_key(lab: Lab) -> str | None:
    if not (key := environment_key(lab)) or not (now := dependence(lab)):
        return None
    file, era = cache_file("inputs", lab), uuid.uuid4().hex
    with contextlib.suppress(OSError, msgspec.DecodeError):
        kept, then = msgspec.msgpack.decode(file.read_bytes(), type=tuple[str, Dependence])
        if not then.what_changed():
            era, now = kept, now.joined(then)
    try:
        state.write_atomically(file, msgspec.msgpack.encode((era, now)))
    except (OSError, UnicodeEncodeError):
        return None
    return digest(key, era)


def cache_file(kind: str, lab: Lab, *more: object) -> Path:
    """Return the cache file for one work tree's results, after deleting the oldest files of this kind."""
    folder = state.cache_folder() / kind
    with contextlib.suppress(OSError):
        for old in state.all_but_newest(folder, MOST_FILES):
            old.unlink()
    return folder / digest(lab.change.root, lab.runner.environment().test_command, *more)
