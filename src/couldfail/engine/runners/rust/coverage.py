"""Source-based coverage, where LLVM's tools of the compiler's own version are installed."""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from couldfail.core import limits
from couldfail.engine.runners.base import Site
from couldfail.engine.runners.common import reports
from couldfail.system import process


class Tools(NamedTuple):
    profdata: str
    cov: str


def _output_of(*argv: str, cwd: Path | None = None) -> str:
    try:
        return os.fsdecode(process.run(argv, cwd=cwd, timeout=120, most=limits.REPORT_BYTES).stdout)
    except OSError:
        return ""


def find_tools(project: Path) -> Tools | None:
    if not (version := re.search(r"LLVM version: (\d+)", _output_of("rustc", "-vV", cwd=project))):
        return None
    libraries = Path(_output_of("rustc", "--print", "target-libdir", cwd=project).strip())
    if not any(libraries.glob("libprofiler_builtins-*")):
        return None
    path = f"{libraries.parent / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
    for suffix in (f"-{version[1]}", ""):
        profdata, cov = (shutil.which(f"llvm-{name}{suffix}", path=path) for name in ("profdata", "cov"))
        if profdata and cov and f"version {version[1]}." in _output_of(cov, "--version"):
            return Tools(profdata, cov)
    return None


def read(tools: Tools, profiles: Path, binaries: list[str]) -> reports.Lines | None:
    merged = str(profiles / "merged")
    _output_of(tools.profdata, "merge", "-sparse", "-o", merged, *map(str, profiles.glob("*.profraw")))
    objects = [word for binary in binaries for word in ("-object", binary)]
    return (
        reports.read(
            os.fsencode(_output_of(tools.cov, "export", "-format=lcov", f"-instr-profile={merged}", *objects))
        )
        or None
    )


def ran(covered: reports.Lines, site: Site) -> bool | None:
    """Whether a statement ran. None if the report lacks its line, as for a constant or uncompiled code."""
    return (reports.lines_of(covered, site.path) or {}).get(site.spot.line)
