"""What the engine knows of Rust."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from couldfail.core import ecosystems
from couldfail.engine.runners.layout import Layout, spellings
from couldfail.engine.runners.linter import Linter, line_reader
from couldfail.engine.runners.toolchain import CiSetup, Toolchain

if TYPE_CHECKING:
    from couldfail.engine.runners.base import Runner, RunnerSetup


class RustLayout(Layout):
    local_dependency_files = ("Cargo.toml",)
    local_dependency_pattern = r"\bpath *="

    def home(self, path: str, candidates: Sequence[str]) -> str | None:
        """A workspace is tested as a whole."""
        for folder in candidates:
            if re.search(r"(?m)^\[workspace\b", self.files.text(folder, "Cargo.toml")):
                return folder
        return super().home(path, candidates)

    def package_names(self, manifest: str) -> list[str]:
        return spellings(re.findall(r"""(?m)^\s*name\s*=\s*["']?([\w.-]+)""", manifest))


class RustToolchain(Toolchain):
    ecosystem = ecosystems.BY_NAME["rust"]
    layout = RustLayout
    linters = (
        Linter(
            "cargo clippy",
            "lint",
            (".rs",),
            (),
            ("clippy", "--quiet", "--message-format=short", "--", "--deny=warnings"),
            line_reader(
                r"^(?P<path>\S+\.rs):(?P<line>\d+):\d+: error(?:\[(?P<code>\w+)\])?: (?P<message>.*)"
            ),
            is_whole=True,
        ),
    )
    command_pattern = r"\bcargo\b"
    test_command_pattern = r"\bcargo( run)? test\b"
    test_folder = "tests"
    parent_settings = (r"Cargo\.(toml|lock)", r"rust-toolchain(\.toml)?")
    parent_folders = (".cargo",)

    def runner(self, setup: RunnerSetup) -> Runner:
        from couldfail.engine.runners.rust.runner import RustRunner

        return RustRunner(setup)

    def ci_setup(self, root: Path, paths: Sequence[str]) -> CiSetup | None:
        return CiSetup("rust:1") if "Cargo.toml" in paths else None

    def is_build_folder(self, folder: Path) -> bool:
        return (
            folder.name == "target" and (folder / "CACHEDIR.TAG").exists()
        )  # Cargo builds in a folder of ours

    def tool_home(self) -> str:
        """Found a second time above the copy, its flags would be added twice."""
        return os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo")

    def linter_variables(self, cache: Path) -> dict[str, str]:
        return {"CARGO_TARGET_DIR": str(cache / "cargo")}


TOOLCHAIN = RustToolchain()
