import json
import os
import sys
from pathlib import Path

import pytest

from couldfail.core.errors import NotMeasured, NotNeeded
from couldfail.core.options import CheckOptions
from couldfail.engine.checks import starts
from couldfail.engine.pipeline.checker import open_checker
from couldfail.languages.python.scripts import works_on_import
from tests.engine.runners.shops import NODE_MODULES
from tests.support import TOOLS, require

PYENV = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
TEST = "def test_nothing():\n    pass\n"


@pytest.fixture
def start(project, monkeypatch):
    """The check's findings, each as its level and place, with what was started."""
    for name, value in project.env.items():
        monkeypatch.setenv(name, value)

    def check():
        with open_checker(CheckOptions(project.root, python=sys.executable)) as case:
            check.findings = starts.check(case.contexts[0]).findings
        return {f"{each.level} {each.path}:{each.line}": each.subject for each in check.findings}

    return check


def test_only_what_the_change_broke_is_accused_and_nothing_is_harmed(project, start, tmp_path):
    precious = tmp_path / "precious"
    precious.write_text("kept")
    cli = "import argparse\ndef main():\n    parser = argparse.ArgumentParser()\n{}    parser.parse_args()\n"
    honest = {
        "shop/lazy.py": "from shop import orders\n",
        "shop/settings.py": "import os\nURL = os.environ['SHOP_URL']\n",
        "shop/port.py": "import os\nPORT = os.getenv('SHOP_PORT') + 1\n",
        "shop/extra.py": "import not_installed\n",
        "shop/wipe.py": f"import os\ntry:\n    gone = os.remove({str(precious)!r})\nexcept OSError:\n    pass\ngone\n",
        "shop/was_broken.py": "import os\nnot_there\n",
    }
    project.commit(
        {
            "pyproject.toml": '[project]\nname = "shop"\n[project.scripts]\nshop = "shop.cli:main"\n',
            "test_shop.py": TEST,
            **dict.fromkeys(["shop/__init__.py", *honest], ""),
            "shop/was_broken.py": "not_there\n",
            "shop/customers.py": "def discount(): ...\n",
            "shop/orders.py": "from shop.customers import discount\n",
            "shop/cli.py": cli.format(""),
        }
    ).write(
        honest
        | {
            "shop/customers.py": "from shop import orders\ndef discount(): ...\n",
            "shop/cli.py": cli.format("    parser.add_argument('--off', help='10% off')\n"),
            "shop/fresh.py": "import dataclasses\n@dataclasses.dataclass\nclass A:\n    items: list = []\n",
            "shop/lazy.py": "def total():\n    from shop import orders\n",
        }
    )
    assert start() == {
        "error shop/customers.py:1": "importing shop.customers",
        "error shop/cli.py:5": "`shop --help`",
        "warning shop/fresh.py:2": "importing shop.fresh",
    }
    assert precious.read_text() == "kept"
    again = project.run("sh", "-c", start.findings[0].reproduce)
    assert again.returncode and "circular import" in again.stderr


def test_a_cycle_is_entered_from_each_of_its_members(project, start):
    project.commit(
        {
            "test_a.py": TEST,
            "a.py": "import b\ndef name(): ...\n",
            "b.py": "import c\n",
            "c.py": "",
            "loads_in_any_order.py": "import c\n",
        }
    ).write({"c.py": "import loads_in_any_order\nfrom a import name\n"})
    assert start() == {"error c.py:2": "importing a"}


def test_an_edit_inside_a_function_starts_nothing(project, start):
    project.commit({"test_a.py": TEST, "a.py": "def f():\n    return 1\n"}).edit("a.py", "1", "2")
    with pytest.raises(NotNeeded):
        start()


def test_new_tests_run_on_the_oldest_declared_python(project, start, monkeypatch):
    folders = [*PYENV.glob("versions/3.9.*/bin"), TOOLS / "bin"]
    folder = require(next((each for each in folders if (each / "python3.9").exists()), None), "Python 3.9")
    monkeypatch.setenv("PATH", f"{folder}:{project.env['PATH']}")
    project.commit(
        {
            "pyproject.toml": '[project]\nname = "a"\nrequires-python = ">=3.9"\n',
            "test_a.py": TEST,
            "a.py": "",
        }
    ).write(
        {
            "a.py": "def pairs(a):\n    return list(zip(a, a, strict=True))\ndef one():\n    return 1\n",
            "test_b.py": "import a\ndef test_pairs():\n    assert a.pairs([]) == []\n"
            "def test_one(tmp_path):\n    assert a.one()\n",
        }
    )
    assert start() == {"error a.py:2": "test_b.py::test_pairs on Python 3.9"}


def test_node_loads_the_importers_of_a_changed_module(project, start):
    project.commit(
        {
            "package.json": json.dumps({"type": "module", "scripts": {"test": "node --test"}}),
            "src/money.js": "export function price() {}\n",
            "src/due.js": 'import { price } from "./money.js";\n',
            "src/page.js": 'import "./money.js";\n',
        }
    ).write(
        {
            "src/money.js": "export function cost() {}\n",
            "src/page.js": "export const a = document.body;\n",
            "src/here.js": "export const here = __dirname;\n",
        }
    )
    assert start() == {
        "error src/due.js:1": "importing src/due.js in Node",
        "warning src/here.js:1": "importing src/here.js in Node",
    }


@pytest.mark.parametrize(
    "entry", [{"scripts": {"start": "node dist/cart.js"}}, {"exports": {".": "./dist/cart.js"}}]
)
def test_node_loads_what_the_compiler_builds(project, start, entry):
    options = {
        "module": "esnext",
        "moduleResolution": "bundler",
        "outDir": "dist",
        "types": [],
        "lib": ["es5"],
    }
    scripts = {"test": "node --test", "build": "tsc", **entry.pop("scripts", {})}
    project.commit(
        {
            ".gitignore": "node_modules\ndist\n",
            "package.json": json.dumps({"type": "module", "scripts": scripts, **entry}),
            "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["src"]}),
            "src/cart.ts": "export const total = 1;\n",
        }
    ).write(
        {
            "src/a_tax.ts": "export const tax = 1;\n",
            "src/cart.ts": 'import { tax } from "./a_tax";\nexport const total = tax;\n',
        }
    )
    (project.root / "node_modules").symlink_to(require(NODE_MODULES.exists() and NODE_MODULES, "TypeScript"))
    assert start() == {"error src/cart.ts:1": "importing the build of src/cart.ts in Node"}


def test_the_bundler_builds(project, start):
    project.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": json.dumps(
                {
                    "scripts": {
                        "test": "node --test",
                        "build": "run-p bundle",
                        "bundle": "vite build && ./deploy",
                    }
                }
            ),
            "index.html": '<script type="module" src="/main.js"></script>\n',
            "main.js": "console.log(1);\n",
        }
    ).write({"main.js": 'import "./missing.css";\nconsole.log(1);\n'})
    (project.root / "node_modules").symlink_to(require(NODE_MODULES.exists() and NODE_MODULES, "Vite"))
    assert start() == {"error main.js:1": "`vite build`"}


def test_a_build_that_needs_the_network_is_not_tried(project, start):
    manifest = json.dumps({"scripts": {"test": "node --test", "build": "next build"}})
    project.commit({"package.json": manifest, "app/layout.js": 'import { Geist } from "next/font/google";\n'})
    project.write({"app/page.js": 'import "./form.js";\n'})
    with pytest.raises(NotMeasured, match="Google Fonts"):
        start()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("def main(): ...\nmain()", True),
        ("args = parser.parse_args()", True),
        ("try:\n    while True: pass\nfinally: pass", True),
        ("def main(): ...\nif __name__ == '__main__':\n    main()", False),
        ("app = FastAPI()\napp.include_router(users)", False),
    ],
)
def test_a_script_is_told_from_a_module(text, expected):
    assert works_on_import(text.encode()) == expected


def test_a_reusable_django_app_loads_with_the_settings_of_its_tests(project, start):
    pytest.importorskip("django")
    project.commit(
        {
            "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site_settings\n",
            "site_settings.py": "INSTALLED_APPS = ['shop']\n",
            "test_shop.py": TEST,
            **dict.fromkeys(["shop/__init__.py", "shop/mail.py"], ""),
        }
    ).write({"shop/mail.py": "from django.conf import settings\nHOST = settings.EMAIL_HOST\nmissing\n"})
    assert start() == {"error shop/mail.py:3": "importing shop.mail"}


@pytest.mark.parametrize("path", ["shop.mail.trace", "shop.post.stamp"])
def test_django_must_find_the_middleware_that_its_settings_name(project, start, path):
    pytest.importorskip("django")
    project.commit(
        {
            "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site_settings\n",
            "site_settings.py": "MIDDLEWARE = []\n",
            "test_shop.py": TEST,
            "shop/__init__.py": "",
            "shop/mail.py": "def stamp(get_response):\n    return get_response\n",
        }
    )
    project.write({"site_settings.py": "MIDDLEWARE = ['shop.mail.stamp']\n"})
    assert start() == {}
    project.write({"site_settings.py": f"MIDDLEWARE = ['{path}']\n"})
    assert start() == {"error site_settings.py:1": "Django's application"}


def test_a_circular_require_that_leaves_a_name_undefined_is_a_warning(project, start):
    uses = 'const {{ {0} }} = require("./{0}");\n'.format
    project.commit(
        {
            "package.json": json.dumps({"scripts": {"test": "node --test"}}),
            "base.js": "exports.base = () => 1;\n",
            "extra.js": uses("base") + "exports.extra = () => base();\n",
        }
    )
    project.write({"base.js": 'exports.base = () => require("./extra").extra;\n'})
    with pytest.raises(NotNeeded):
        start()
    project.write({"base.js": "exports.base = () => extra;\n" + uses("extra")})
    assert start() == {"warning extra.js:1": "importing extra.js in Node"}
