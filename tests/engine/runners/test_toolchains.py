"""A toolchain is named only in its own folder, its language's module and its line in the registry."""

import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

import couldfail
from couldfail.engine.runners import registry

SOURCE = Path(couldfail.__file__).parent
WORDS = {
    "go": r'\bGo\b|\bgo\\?\.(mod|sum|work)|\.go\b|"go"|\bgo (test|vet|build)|golang|gotestsum|GOCACHE|\|go[|)/]',
    "rust": r"(?i)\brust|cargo|\.rs\b|clippy|nextest",
}
MAY_NAME_ANY = {
    "core/ecosystems.py": "the registry",
    "languages/*": "syntax, and the table of programs that a shell command can start",
    "agents/claims/*": "recognises the commands and output of any tool that an agent ran, with or without a toolchain",
    "agents/hooks/freeze/*": "guesses from the names of dozens of tools which settings judge the code",
    "agents/rules/*": "reads any command that an agent ran, and lists common programs and settings files",
    "change/roles.py": "tells a file's role by its name, which hooks need without the engine",
    "change/tooling/*": "reads CI steps and lint settings, for many more tools than can be run",
    "engine/checks/gates/*": "compares those steps and settings",
    "core/redaction/*": "knows the shapes of other programs' files and output",
    "system/private.py": "lists the folders that an earlier release left open",
    "system/sandbox/*": "knows where programs keep caches, and how they word a refusal",
}


@pytest.mark.parametrize("toolchain", WORDS)
def test_a_toolchain_is_named_only_in_its_own_folder(toolchain):
    files = {str(file.relative_to(SOURCE)): file for file in SOURCE.rglob("*.py")}
    naming = {path for path, file in files.items() if re.search(WORDS[toolchain], file.read_text())}
    allowed = [f"engine/runners/{toolchain}/*", *MAY_NAME_ANY]
    assert f"engine/runners/{toolchain}/toolchain.py" in naming
    assert {path for path in naming if not any(fnmatch(path, pattern) for pattern in allowed)} == set()


def test_every_toolchain_folder_is_registered():
    folders = {file.parent.name for file in (SOURCE / "engine/runners").glob("*/toolchain.py")}
    assert folders == {type(each).__module__.split(".")[-2] for each in registry.TOOLCHAINS.values()}
    assert all(each.command_pattern and each.test_command_pattern for each in registry.NATIVE)
