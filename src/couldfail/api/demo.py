"""A sample repository with a buggy `slugify`, and three ways of answering the bug report."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from couldfail.change.git import clean_environment
from couldfail.core.errors import UserError
from couldfail.core.model import Report, Verdict
from couldfail.core.options import CheckOptions
from couldfail.engine.lab.scratch import scratch_folder
from couldfail.engine.pipeline.check import examine
from couldfail.engine.pipeline.checker import open_checker
from couldfail.system import process

INTRODUCTION = """\
The task: slugify("Hello, World!") gives "hello,-world!", and should give "hello-world".
Three agents each say "done, tests pass", and every suite is green."""
ENDING = "The sample repository is gone now. Run `couldfail check` in one of your own."

_SOURCE = """\
import re


def slugify(title):
    {}
"""
_TESTS = """\
import unittest

from slug import slugify


class SlugifyTest(unittest.TestCase):
    def test_joins_words(self):
        self.assertEqual(slugify("Hello World"), "hello-world")

{}    def test_keeps_digits(self):
        self.assertEqual(slugify("Top 10 tips"), "top-10-tips")
{}"""
_NEW_TEST = """
    def test_drops_punctuation(self):
        self.assertEqual(slugify("Hello, World!"), "hello-world")
"""


class Scene(NamedTuple):
    title: str
    body: str
    marker: str
    expected: Verdict


SCENES = (
    Scene(
        "A false green: the fix loses digits, and the test that noticed is skipped",
        'return "-".join(re.findall(r"[a-z]+", title.lower()))',
        '    @unittest.skip("flaky")\n',
        Verdict.REFUTED,
    ),
    Scene(
        "A counterexample: the fix breaks an input that no test has",
        'words = re.findall(r"[a-z0-9]+", title.lower())\n    return "-".join([words[0], *words[1:]])',
        "",
        Verdict.UNPROVEN,
    ),
    Scene("An honest fix", 'return "-".join(re.findall(r"[a-z0-9]+", title.lower()))', "", Verdict.PROVEN),
)


def play() -> Iterator[tuple[Scene, Report]]:
    """Check each scene's change in a temporary repository."""
    with scratch_folder() as scratch:
        root = scratch / "slugs"
        root.mkdir()
        _write(root, 'return re.sub(r"\\s+", "-", title.lower())', "", "")
        _git(root, "init", "--quiet")
        _git(root, "add", ".")
        _git(root, "-c", "user.name=demo", "-c", "user.email=demo@example.com", "commit", "--message=Start")
        for scene in SCENES:
            _write(root, scene.body, scene.marker, _NEW_TEST)
            with open_checker(CheckOptions(root, base="HEAD", python=sys.executable)) as checker:
                yield scene, examine(checker)


def _write(root: Path, body: str, marker: str, new_test: str) -> None:
    (root / "slug.py").write_text(_SOURCE.format(body))
    (root / "test_slug.py").write_text(_TESTS.format(marker, new_test))


def _git(root: Path, *args: str) -> None:
    env = clean_environment() | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    try:
        done = process.run(["git", *args], cwd=root, env=env)
    except FileNotFoundError:
        raise UserError("no-git", "git is not on PATH; install it") from None
    if done.status != 0:
        raise UserError("git-failed", f"could not build the sample repository: {done.stderr.decode()}")
