"""Runs the user's own agent or model on a brief, and keeps the tests that it writes."""

import hashlib
import os
import posixpath
import re
import tempfile
from pathlib import Path

from couldfail.change.git import clean_environment
from couldfail.core.errors import UserError
from couldfail.core.words import clip
from couldfail.engine.challenge.brief import Brief
from couldfail.engine.done.held_out import files_below
from couldfail.languages import language_of
from couldfail.system import process, state, traits
from couldfail.system.janitor import remove_folder
from couldfail.system.repo_paths import RepoPaths

FORMAT = "1"
SECONDS = 1800


def folder_for(repo: RepoPaths, task: str) -> Path:
    """Outside the work tree, where the hooks keep an agent from reading."""
    return Path(repo.challenges, FORMAT, hashlib.sha256(" ".join(task.split()).encode()).hexdigest()[:16])


def ask(command: str, brief: Brief, kept: Path) -> None:
    """The tests replace those in `kept`, which mirrors the repository."""
    with tempfile.TemporaryDirectory(prefix="couldfail-author-") as folder:
        env = {**clean_environment(), "PWD": folder, "OLDPWD": folder}
        done = process.run(
            ["/bin/sh", "-c", traits.with_loader_variables(command, env)],
            cwd=Path(folder),
            env=env,
            stdin=brief.text.encode(),
            timeout=SECONDS,
        )
        if done.status != 0:
            how = f"took over {SECONDS} s" if done.status is None else f"exited {done.status}"
            said = clip((done.stderr or done.stdout).decode(errors="replace")[-300:], 300)
            raise UserError("author-failed", f"the author {how}: {said}".removesuffix(": "))
        written = {
            name: file.read_bytes()
            for name, file in files_below(Path(folder)).items()
            if not file.is_symlink()
        }
    # Anything else, such as the author's own try at the code, could take the place of the real thing.
    if not (tests := {name: data for name, data in written.items() if _holds_tests(name, data)}):
        raise UserError("author-failed", "the author wrote no test file into the folder where it was started")
    remove_folder(str(kept))
    for name, data in tests.items():
        is_placed = name.startswith(os.path.join(brief.home, "")) and bool(brief.home)
        state.write_atomically(
            kept / (name if is_placed else posixpath.join(brief.home, posixpath.basename(name))), data
        )


def _holds_tests(name: str, data: bytes) -> bool:
    language = language_of(name)
    tests = language.tests(data) if language else []
    return bool(tests) or (
        bool(language) and bool(re.search(r"(?i)(?<!conf)test|spec", posixpath.basename(name)))
    )
