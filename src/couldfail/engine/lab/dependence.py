"""What a run depended on besides the snapshot, kept so as to tell later whether any of it has changed."""

import hashlib
import os
import re
from collections.abc import Collection

import msgspec

from couldfail.change.files import Change
from couldfail.core import clients
from couldfail.engine.lab.copying import Contents
from couldfail.engine.runners.base import Inputs
from couldfail.probe.reads import stamp

# The tests never get our value of these: their shell, or the lab, sets its own.
_REPLACED = frozenset({"_", "SHLVL", "PWD", "TMPDIR", "PYTEST_CURRENT_TEST"})
# These differ between terminals and between an agent's calls, so they count only when the suite reads them.
_PER_SESSION = re.compile(
    r"OLDPWD|WINDOWID|TMUX(_PANE)?|GPG_TTY|SSH_(CLIENT|CONNECTION|TTY)"
    rf"|({'|'.join(['VSCODE_', *clients.variable_prefixes()])})\w+"
    r"|\w*(SESSION|THREAD|CALL)_ID"
)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:24]


def _environment(read: Collection[str]) -> str:
    """One digest for all the variables, so that no single value can be guessed from it."""
    return digest(
        sorted(
            (name, value)
            for name, value in os.environ.items()
            if name not in _REPLACED and (name in read or "*" in read or not _PER_SESSION.fullmatch(name))
        )
    )


def ignored_files(change: Change, contents: Contents) -> dict[str, str]:
    """The stamp of each file that the scratch copy gets although git ignores it."""
    tracked = change.paths("new")
    return {path: stamp("open", f"{change.root}/{path}") for path in contents.copied if path not in tracked}


class Dependence(msgspec.Struct):
    variables: set[str]  # the names that were looked up; "*" for all
    environment: str
    files: dict[str, str]  # as in `Inputs.files`

    @classmethod
    def from_inputs(cls, inputs: Inputs) -> "Dependence":
        return cls(inputs.variables, _environment(inputs.variables), inputs.files)

    def joined(self, earlier: "Dependence") -> "Dependence":
        """Add the inputs of an earlier run that a result also rests on. None of them may have changed."""
        variables = self.variables | earlier.variables
        return Dependence(variables, _environment(variables), self.files | earlier.files)

    def what_changed(self) -> str | None:
        if self.environment != _environment(self.variables):
            return "an environment variable"
        for key, then in self.files.items():
            how, _, path = key.partition(" ")
            if stamp(how, path) != then:
                return path
        return None
