"""The oldest and the newest supported release of each runner, as .ci/run installs them."""

import os

from tests.support import TOOLS, require, require_program


def use(project, release):
    """Give a project the packages of "oldest" or "newest", and that release's Bun."""
    require_program("node")
    packages = TOOLS / release / "node_modules"
    bun = require(next(packages.glob("@oven/bun-*/bin"), None), f"{packages}, as .ci/run installs it")
    project.env["PATH"] = f"{bun}{os.pathsep}{project.env['PATH']}"
    (project.root / "node_modules").symlink_to(packages)
    return project.write({".gitignore": "node_modules\ndist\n"})


def use_newest_node(project):
    folder = TOOLS / "conda/node26/bin"
    require(folder.is_dir(), f"{folder}, as .ci/run installs it")
    project.env["PATH"] = f"{folder}{os.pathsep}{project.env['PATH']}"


def executed(report, path):
    """By line, whether each changed statement ran. One that coverage cannot tell of is absent."""
    return {each["line"]: each["executed"] for each in report["statements"] if each["path"] == path}
