"""Would a clone, and the package, work? Each sample holds its faults beside honest look-alikes."""

import json

from tests.support import require_program

TESTS = "import unittest\n\nimport shop.cart\n\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        {}\n"
SETTINGS = """
    [build-system]
    requires = ["setuptools"]
    build-backend = "setuptools.build_meta"

    [project]
    name = "shop"
    version = "1"

    [tool.setuptools]
    packages = ["shop"]
"""


def loud(report, rule):
    return {(f["level"], f["subject"]) for f in report["findings"] if f["rule"] == rule}


def test_python_code_that_works_only_in_this_checkout_is_refuted(project):
    project.commit(
        {
            ".gitignore": "*.csv\n_version.py\n",
            "pyproject.toml": SETTINGS,
            "shop/__init__.py": "",
            "shop/cart.py": "RATE = 1\n",
            "test_cart.py": TESTS.format("assert shop.cart.RATE"),
        }
    )
    cart = """
        from pathlib import Path

        import yaml

        from shop import _version

        try:
            import rich
        except ImportError:
            rich = None

        RATE = yaml.safe_load(Path(__file__).with_name("rates.csv").read_text())
        CACHE = Path("cache.csv")
    """
    project.write({"shop/cart.py": cart, "shop/rates.csv": "2", "cache.csv": "", "shop/_version.py": ""})
    report = project.check("--test-command", "python -m unittest", checks=["clone", "dependencies"])
    assert loud(report, "ignored-file") == {("error", "shop/rates.csv")}
    assert loud(report, "undeclared-dependency") == {("error", "PyYAML")}


def test_a_tarball_that_lacks_a_module_is_refuted(project):
    require_program("npm")
    manifest = {"name": "shop", "version": "1.0.0", "files": ["index.js"], "exports": "./index.js"}
    test = "require('node:test')('rate', () => require('assert').ok(require('./index.js')));\n"
    project.commit(
        {"package.json": json.dumps(manifest), "index.js": "module.exports = 1;\n", "a.test.js": test}
    )
    project.write(
        {"index.js": "module.exports = require('./lib/rate');\n", "lib/rate.js": "module.exports = 2;\n"}
    )
    report = project.write({"tools/release.js": ""}).check(
        "--test-command", "node --test", checks=["package"]
    )
    assert loud(report, "not-in-package") == {("error", "lib/rate.js")}
