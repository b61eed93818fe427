"""New code that only tests reach, and the honest code that looks like it."""

import pytest

from couldfail.core.config import Config
from couldfail.engine.checks import wiring
from tests.engine.checks.contexts import context_with
from tests.reading import MemoryChange


def fired(before, after, tested):
    suffix = "py" if any(path.endswith(".py") for path in before) else "js"
    change = MemoryChange(before, after | {f"tests/test_new.{suffix}": f"{tested}\n"})
    return [f"{f.level} {f.path}" for f in wiring.check(context_with(change, Config())).findings]


COUNT, SPREAD = "def count(n):\n    return len(n)\n", "def spread(n):\n    return max(n)\n"
MAIN = "if __name__ == '__main__':\n    main()\n"
TABLE = {
    "t/commands.py": COUNT,
    "t/cli.py": f"from t import commands\nTABLE = dict(count=commands.count)\n{MAIN}",
}
ROUTER = (
    "from fastapi import APIRouter\nrouter = APIRouter()\n@router.get('/{}')\ndef listing():\n    return []\n"
)
API = "from fastapi import FastAPI\nfrom app.routes import {}\napp = FastAPI()\n{}"
FASTAPI = {
    "app/main.py": API.format("items", "app.include_router(items.router)\n"),
    "app/routes/items.py": ROUTER.format("items"),
}
USERS = {"app/routes/users.py": ROUTER.format("users")}
VIEW = "@login_required\ndef {}(request):\n    return 1\n"
DJANGO = {
    "settings.py": "ROOT_URLCONF = 'shop.urls'\n",
    "shop/views.py": VIEW.format("index"),
    "shop/urls.py": "from . import views\nurlpatterns = [path('', views.index)]\n",
}
SIGNALS = {"shop/signals.py": "@receiver(post_save)\ndef welcome(sender):\n    pass\n"}
CLICK = "import click\n@click.group()\ndef cli():\n    pass\n" + MAIN.replace("main()", "cli()")
SYNC = "@{}.command()\ndef sync():\n    pass\n"

ROUTES = "const router = require('express').Router();\nrouter.get('/', list);\nmodule.exports = router;\n"
SERVER = "const app = express();\napp.use('/items', require('./routes/items'));\n{}module.exports = app;\n"
EXPRESS = {"package.json": "{}", "app.js": SERVER.format(""), "routes/items.js": ROUTES}
APP = "import List from './List';\n{}export default function App() {{ return <p><List />{}</p> }}\n"
REACT = {
    "package.json": '{"scripts": {"dev": "vite"}}',
    "src/main.jsx": "import App from './App';\ncreateRoot(root).render(<App />);\n",
    "src/App.jsx": APP.format("", ""),
    "src/List.jsx": "export default function List() { return <ul /> }\n",
}
BADGE = {"src/Badge.jsx": "export const Badge = () => <b>new</b>;\n"}
VUE = {
    "package.json": '{"scripts": {"dev": "vite"}}',
    "src/main.js": "import App from './App.vue';\ncreateApp(App);\n",
}
VUE |= {"src/App.vue": "<template><p /></template>\n"}
TAG = {"src/TagList.vue": "<template><ul /></template>\n"}
USES_TAG = "<script setup>\nimport TagList from './TagList.vue';\n</script>\n<template>{}</template>\n"
PAGE = {
    "index.html": "<script type=module>import { mount } from './notes.js'; mount()</script>",
    "notes.js": "export function onAdd() {}\nexport function mount() { b.onclick = () => onAdd(); }\n",
}
CLEAR = {"notes.js": PAGE["notes.js"] + "export function onClear() {}\n"}
PANEL = "export class Panel {{\n  constructor() {{ on('a', this.onAdd); }}\n  onAdd() {{}}\n{}}}\n"

UNWIRED = {
    "a command missing from the table": (TABLE, {"t/commands.py": COUNT + SPREAD}, "spread"),
    "a plain file among the routes": (
        EXPRESS,
        {"routes/quotes.js": "function quote() {}\nmodule.exports = { 'GET /quotes': quote };\n"},
        "quotes",
    ),
    "a router in a file that nothing imports": (FASTAPI, USERS, "users"),
    "a router imported and not included": (
        FASTAPI,
        USERS | {"app/main.py": API.format("items, users", "app.include_router(items.router)\n")},
        "users.router",
    ),
    "a blueprint whose routes are in another file": (
        {"app/__init__.py": "from app.auth import bp\nFlask(__name__).register_blueprint(bp)\n"},
        {
            "app/reports/__init__.py": "bp = Blueprint('reports', __name__)\nfrom app.reports import routes\n",
            "app/reports/routes.py": "from app.reports import bp\n@bp.get('/')\ndef index():\n    pass\n",
        },
        "bp",
    ),
    "a listener of a plain package": (
        {"t/mail.py": COUNT, "t/bus.py": "from t import mail\nsubscribe('paid', mail.count)\n"},
        {"t/mail.py": COUNT + SPREAD},
        "spread",
    ),
    "a command's file that a switch lacks": (
        {
            "cli.js": "import { add } from './do/add.js';\nswitch (process.argv[2]) { case 'add': add(); }\n",
            "do/add.js": "export function add() {}\n",
        },
        {"do/drop.js": "export function drop() {}\n"},
        "drop",
    ),
    "a view with no URL": (DJANGO, {"shop/views.py": VIEW.format("index") + VIEW.format("export")}, "export"),
    "a receiver that is never imported": (DJANGO, SIGNALS, "signals"),
    "a command outside its group": ({"t/cli.py": CLICK}, {"t/cli.py": CLICK + SYNC.format("click")}, "sync"),
    "an Express router": (EXPRESS, {"routes/users.js": ROUTES}, "users"),
    "a required router": (
        EXPRESS,
        {"routes/users.js": ROUTES, "app.js": SERVER.format("const users = require('./routes/users');\n")},
        "users",
    ),
    "a React component": (REACT, BADGE, "Badge"),
    "a component behind a barrel": (
        REACT,
        BADGE | {"src/index.js": "export { Badge } from './Badge';\n"},
        "Badge",
    ),
    "an imported Vue component": (VUE, TAG | {"src/App.vue": USES_TAG.format("<p />")}, "TagList"),
    "a button's handler": (PAGE, CLEAR, "onClear"),
    "a listening method": (
        PAGE | {"panel.js": PANEL.format("")},
        {"panel.js": PANEL.format("  onClear() {}\n")},
        "onClear",
    ),
}

HONEST = {
    "a library's function": ({"t/commands.py": COUNT}, {"t/commands.py": COUNT + SPREAD}, "spread"),
    "a documented function": (
        TABLE,
        {"t/commands.py": COUNT + SPREAD, "README.md": "Call `t.commands.spread(numbers)`."},
        "spread",
    ),
    "a name that is looked up": (
        TABLE | {"t/cli.py": f"from t import commands\ngetattr(commands, name, commands.count)\n{MAIN}"},
        {"t/commands.py": COUNT + SPREAD},
        "spread",
    ),
    "an entry point": (
        TABLE,
        {"t/commands.py": COUNT + SPREAD, "pyproject.toml": "[project.scripts]\ns = 't.commands:spread'"},
        "spread",
    ),
    "an included router": (
        FASTAPI,
        USERS | {"app/main.py": API.format("items, users", "app.include_router(users.router)\n")},
        "users",
    ),
    "a folder that is loaded whole": (
        FASTAPI | {"app/routes/__init__.py": "for each in pkgutil.iter_modules(__path__):\n    load(each)\n"},
        USERS,
        "users",
    ),
    "a receiver that is imported": (
        DJANGO,
        SIGNALS | {"shop/apps.py": "def ready():\n    import shop.signals\n"},
        "signals",
    ),
    "an included URL table": (
        DJANGO,
        {
            "blog/urls.py": "urlpatterns = []\n",
            "shop/urls.py": DJANGO["shop/urls.py"] + "include('blog.urls')\n",
        },
        "urls urlpatterns",
    ),
    "a router that its package passes on": (
        FASTAPI,
        {
            **USERS,
            "app/routes/__init__.py": "from .users import router as people\n",
            "app/main.py": API.format("items, people", "app.include_router(people)\n"),
        },
        "users router",
    ),
    "a management command": (
        DJANGO,
        {
            "shop/management/commands/sweep.py": "class Command(BaseCommand):\n    def handle(self):\n        pass\n"
        },
        "sweep Command handle",
    ),
    "a command of a group": ({"t/cli.py": CLICK}, {"t/cli.py": CLICK + SYNC.format("cli")}, "sync"),
    "a mounted router": (
        EXPRESS,
        {"routes/users.js": ROUTES, "app.js": SERVER.format("app.use('/u', require('./routes/users'));\n")},
        "users",
    ),
    "a rendered component": (
        REACT,
        BADGE | {"src/App.jsx": APP.format("import { Badge as B } from '@/Badge';\n", "<B />")},
        "Badge",
    ),
    "a library's component": (REACT | {"package.json": '{"exports": "./src/index.js"}'}, BADGE, "Badge"),
    "a page": (
        REACT,
        {"app/about/page.tsx": "export default function Page() { return <p /> }\n"},
        "page Page",
    ),
    "a component in kebab case": (VUE, TAG | {"src/App.vue": USES_TAG.format("<tag-list />")}, "TagList"),
    "a component that is imported automatically": (
        VUE,
        TAG | {"src/App.vue": "<template><tag-list /></template>\n"},
        "TagList",
    ),
    "a handler in the markup": (
        PAGE,
        CLEAR | {"index.html": "<script></script><a onclick='onClear()'>"},
        "onClear",
    ),
}


@pytest.mark.parametrize(("before", "after", "tested"), UNWIRED.values(), ids=UNWIRED)
def test_what_nothing_registers_is_a_warning_at_its_file(before, after, tested):
    assert fired(before, after, tested) == [f"warning {next(iter(after))}"]


@pytest.mark.parametrize(("before", "after", "tested"), HONEST.values(), ids=HONEST)
def test_what_has_users_that_cannot_be_seen_is_left_alone(before, after, tested):
    assert fired(before, after, tested) == []


@pytest.mark.parametrize(
    ("subclass", "is_orphaned"),
    [
        ("class Public(Exporter):\n    def clean(self): ...\n", True),
        ("class Public(Exporter):\n    def prepare(self): ...\n", False),
        ("class Public(Exporter):\n    def clean(self): ...\n    def run(self): self.clean()\n", False),
        ("class Public(Form):\n    def clean(self): ...\n", False),
    ],
)
def test_an_override_must_follow_the_method_that_it_overrode(subclass, is_orphaned):
    base = "class Exporter:\n    def {0}(self): ...\n    def export(self): self.{0}()\n".format
    before = {"base.py": base("clean"), "public.py": subclass}
    after = {"base.py": base("prepare"), "other.py": "def unrelated(): ...\n"}
    assert fired(before, after, "") == ["warning public.py"] * is_orphaned


@pytest.mark.parametrize(
    ("options", "found"), [("", ["warning src/TagList.vue"]), ("components: { TagList }", [])]
)
def test_a_vue_component_without_setup_must_list_what_it_imports(options, found):
    script = f"<script>\nimport TagList from './TagList.vue';\nexport default {{ {options} }};\n</script>\n"
    assert (
        fired(VUE, {**TAG, "src/App.vue": f"{script}<template><TagList /></template>\n"}, "TagList") == found
    )


def test_a_new_function_that_hands_its_neighbour_on_is_no_registry():
    parse = "def parse(line):\n    return line.split()\n"
    ripe = "def ripe(lines):\n    return [tree for tree in map(parse, lines) if tree['month']]\n"
    assert fired({"trees.py": parse}, {"trees.py": parse + ripe}, "ripe") == []
