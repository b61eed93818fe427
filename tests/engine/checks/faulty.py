"""Sample projects in which each line that should get a warning ends in FAULT."""

from tests.engine.runners.shops import link_packages


def marked(project, path):
    lines = (project.root / path).read_text().splitlines()
    return {(path, number) for number, line in enumerate(lines, start=1) if line.endswith("FAULT")}


def warned(report):
    return {(f["path"], f["line"]) for f in report["findings"] if f["level"] != "note"}


def node_project(project, command, files):
    manifest = f'{{"scripts": {{"test": "{command}"}}}}'
    project.commit({"package.json": manifest, ".gitignore": "node_modules\n", **files})
    link_packages(project.root)
    return project
