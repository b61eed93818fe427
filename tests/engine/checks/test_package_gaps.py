"""What an archive lacks, with archives that are written by hand in place of a slow build."""

import io
import json
import tarfile
import zipfile

import pytest

from couldfail.change.files import Change
from couldfail.engine.checks import package
from couldfail.engine.checks.package import gaps
from couldfail.engine.runners.javascript import tarballs
from couldfail.engine.runners.python import wheels

SETUPTOOLS = '[build-system]\nbuild-backend = "setuptools.build_meta"\n'


@pytest.fixture
def change_of(project, tmp_path):
    return lambda: Change.of_work_tree(project.root, "HEAD", tmp_path / "git")


def found(change, packaging, archive):
    lacking = gaps.find(change, packaging, packaging.read(archive, change.root), set(change.paths("new")))
    return {(gap.use, gap.path) for gap in lacking}


def test_what_a_wheel_lacks(project, change_of, tmp_path):
    cart = """
        from importlib import resources
        from . import tax
        from .formats.csv import row
        from helpers import clean
        try:
            from shop import debugging
        except ImportError:
            pass
        PAGE = resources.files("shop") / "templates"
    """
    held = {"shop/__init__.py": "", "shop/tax.py": "open('settings.ini')", "shop/cart.py": cart}
    left_out = (
        "shop/formats/csv.py",
        "helpers.py",
        "shop/templates/a.html",
        "shop/plugins/a.py",
        "shop/cli/main.py",
    )
    project.commit(
        {"pyproject.toml": SETUPTOOLS, "tools/a.py": "", "settings.ini": "", "src/shop/tests/a.py": ""}
    )
    project.write({f"src/{name}": held.get(name, "") for name in (*held, *left_out)})
    with zipfile.ZipFile(archive := tmp_path / "a.whl", "w") as wheel:
        for name in held:
            wheel.write(project.root / "src" / name, name)
        wheel.writestr(
            "a.dist-info/entry_points.txt", "[x]\na = shop.cli.main:go\nb = shop.tax:go\nc = other.m:f"
        )
    change = change_of()
    assert found(change, wheels.find(change, "src/helpers.py", []), archive) == {
        ("imports", "src/shop/formats/csv.py"),
        ("imports", "src/helpers.py"),
        ("reads", "src/shop/templates/a.html"),
        ("offers", "src/shop/cli/main.py"),
        *(("holds", f"src/shop/{name}.py") for name in ("formats/csv", "plugins/a", "cli/main")),
    }


def test_what_a_tarball_lacks(project, change_of, tmp_path):
    exports = {
        ".": {"source": "./src/a.ts", "default": "./lib/a.js"},
        "./b": "./extra/b.js",
        "./*": "./lib/*.js",
    }
    held = {
        "package.json": json.dumps(
            {"name": "a", "version": "1", "exports": exports, "bin": {"a": "gone.js"}}
        ),
        "lib/a.js": "import '../util';\nimport './b.js';\nread(new URL('../data/a.json', import.meta.url));\n",
        "lib/b.js": "read('config.json');\n",
        "lib/c.js": "read(join(__dirname, '../docs/rates.json'));\n",
    }
    project.commit(
        held | dict.fromkeys(("util/index.js", "data/a.json", "extra/b.js", "config.json", "src/a.ts"), "")
    ).commit({"docs/rates.json": "", "docs/other.json": ""})
    with tarfile.open(archive := tmp_path / "a.tgz", "w") as tarball:
        for name, text in held.items():
            (member := tarfile.TarInfo(f"package/{name}")).size = len(text)
            tarball.addfile(member, io.BytesIO(text.encode()))
    change = change_of()
    assert found(change, tarballs.find(change, "lib/a.js", []), archive) == {
        ("imports", "util/index.js"),
        ("reads", "data/a.json"),
        ("reads", "docs/rates.json"),
        ("offers", "extra/b.js"),
        ("offers", "gone.js"),
    }


def test_a_package_is_built_only_when_the_change_may_leave_something_out(project, change_of):
    hatch = '[build-system]\nbuild-backend = "hatchling.build"\n'
    project.commit(
        {"pyproject.toml": SETUPTOOLS, "shop/a.py": "", "tools/t.py": "", "h/pyproject.toml": hatch}
    )
    files = {
        "shop/b.py": "",
        "shop/new/c.py": "",
        "shop/d.json": "",
        "shop/a.py": "import tools.t",
        "h/x/e.json": "",
    }
    project.write(files | {"pyproject.toml": SETUPTOOLS + '[project]\nversion = "2"\n'})
    change = change_of()
    mattering = {
        f.path for f in change.files if package._may_matter(change, f, wheels.find(change, f.path, []))
    }
    assert mattering == {"shop/new/c.py", "shop/d.json", "shop/a.py"}
