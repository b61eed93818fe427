"""Which programs a command line runs."""

import re
import shlex
from functools import lru_cache
from typing import NamedTuple

from couldfail.agents.claims.quick_scan import only_reads
from couldfail.languages import shell

_SAME = {"pip3": "pip", "py.test": "pytest", "cc": "gcc", "g++": "gcc", "nodejs": "node", "gmake": "make"}
_IDLE = frozenset({"", "export", "set", "source", ".", "true", "tee", "exit"})
_PLAIN = re.compile(r"[^|&;<>()`$\\\n{}]*")


class Invocation(NamedTuple):
    words: tuple[str, ...]  # as written, with its variables and wrappers
    argv: tuple[str, ...]  # what is really run

    @property
    def program(self) -> str:
        name = shell.program(self.argv[0]) if self.argv else ""
        return _SAME.get(name, name)

    @property
    def acts(self) -> bool:
        return self.program not in _IDLE and not only_reads(shlex.join([self.program, *self.argv[1:]]))

    @property
    def verb(self) -> str:
        """The subcommand, for a program that has them."""
        has_verbs = re.fullmatch(
            r"git|gh|go|cargo|npm|pnpm|yarn|bun|pip|uv|poetry|docker|apt(-get)?|brew|kubectl", self.program
        )
        rest = self.argv[3:] if self.argv[1:2] in (("-C",), ("-c",)) else self.argv[1:]
        return next((word for word in rest if not word.startswith("-")), "") if has_verbs else ""


@lru_cache(maxsize=8192)
def calls(command: str) -> tuple[Invocation, ...]:
    if _PLAIN.fullmatch(command) and not re.search(r"""['"]""", command):
        words = tuple(command.split())
        bare = words[next((n for n, word in enumerate(words) if not re.match(r"\w+=", word)), len(words)) :]
        return (Invocation(words, shell.unwrap(bare)),)
    found = (each for each in shell.parse(command[:20_000]).commands if not each.inner)
    return tuple(
        Invocation(
            (*(f"{k}={v}" for k, v in each.env.items() if f"{k}={v}" not in each.argv), *each.argv),
            shell.unwrap(each.argv),
        )
        for each in found
    )
