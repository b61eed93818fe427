"""The names of a Python file, and the ways in which Python's frameworks find code."""

import ast
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from couldfail.languages.names import Definition, Import, Mention, Names, Text, module_path
from couldfail.languages.python import source
from couldfail.languages.python.source import dotted, last_name

_APPLICATIONS = (
    "FastAPI",
    "Flask",
    "Starlette",
    "Litestar",
    "Quart",
    "Sanic",
    "Bottle",
    "Tk",
    "QApplication",
)
STARTS_AN_APPLICATION = (
    *(f"{name}(" for name in _APPLICATIONS),
    *(
        "web.Application(",
        "urlpatterns =",
        "__main__",
        "project.scripts",
        "poetry.scripts",
        "console_scripts",
    ),
    *("scripts = {", "ArgumentParser(", "click.group", "Typer("),
)
LOADS_A_FOLDER = ("iter_modules", "walk_packages", "import_module", "__import__", "autodiscover", ".scan(")
LOOKS_UP_NAMES = frozenset({"getattr", "globals", "locals", "vars", "getmembers"})
REACHES_OUT = frozenset(
    {"eval", "exec", "__import__", "system", "popen", "modules", "executable", "create_subprocess_exec"}
    | {"create_subprocess_shell", "open_connection", "getfixturevalue", "usefixtures", "importorskip"}
)
READS_A_FILE = frozenset(
    {"open", "read_text", "read_bytes", "exists", "is_file", "isfile", "listdir", "glob", "rglob"}
)
SHOWS_SOURCE = frozenset({"getsource", "getsourcelines", "__file__"})

_FOUND_BY_PATH = re.compile(
    r"(^|/)(management/commands|templatetags|migrations|alembic|versions|pages|dags|cogs|scripts?|bin)/"
    r"|(^|/)(manage|[aw]sgi|admin|apps|models|tasks|settings|\w+_hooks|fabfile|lambda\w*)\.py$"
)
_MADE_BY = {"APIRouter": "router", "Router": "router", "Blueprint": "blueprint", "Typer": "command group"}
_COMMAND_DECORATOR = re.compile(r"click\.(command|group)")
_REGISTERS_NOTHING = re.compile(
    r"click\..*|(.*\.)?(dataclass|(lru_)?cache|(async)?contextmanager|(static|class)method|\w+_required"
    r"|require_\w+|api_view|permission_classes|csrf_exempt|atomic)"
)
_HANDLER = re.compile(r"_?(on|handle)_\w+|\w+(_handler|_listener|Handler|Listener)")
_COMMAND = re.compile(r"_?(cmd|command)_\w+|\w+_(cmd|command)")
_VIEW_CLASS = re.compile(r"\w+(View|ViewSet|Resource)")
_SEALED = re.compile(
    r"pytest|hypothesis|unittest|__future__|abc|ast|asyncio|base64|bisect|calendar|collections|contextlib|copy|csv"
    r"|dataclasses|datetime|decimal|enum|fractions|functools|hashlib|heapq|hmac|html|inspect|io|itertools|json|math"
    r"|operator|os|pathlib|random|re|statistics|string|sys|textwrap|time|types|typing|unicodedata|uuid|urllib\.parse"
)
_OWN_FIXTURES = {"self", "cls", "tmp_path", "tmpdir", "monkeypatch", "capsys"}


def definitions(path: str, data: bytes) -> list[Definition] | None:
    parsed = source.parse(data)
    return list(_definitions(parsed.tree.body)) if parsed else None


def read(path: str, data: bytes) -> Names | None:
    if not (parsed := source.parse(data)):
        return None
    tree, nodes = parsed.tree, source.walk(parsed.tree)
    names = Names(list(_definitions(tree.body)), mentions=list(_mentions(nodes)))
    is_package = path.endswith("__init__.py")
    statements = (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom))
    names.imports = [each for node in statements for each in _imports(node, is_package)]
    prose = {node.value for node in nodes if isinstance(node, ast.Expr)}
    names.strings = [
        Text(node.value, node.lineno)
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in prose
    ]
    names.imports += _outside_fixtures(tree, names)
    listings = [each for each in names.definitions if each.name == "__all__"]
    names.exported = {text for text, line in names.strings if any(each.spans(line) for each in listings)}
    names.is_program = (
        data.startswith(b"#!")
        or path.endswith("__main__.py")
        or any(text == "__main__" for text, _ in names.strings)
        or any(mention.use == "call" for name in _APPLICATIONS for mention in names.mentions_of(name))
    )
    return names


def _definitions(body: list[ast.stmt], owner: ast.ClassDef | None = None) -> Iterator[Definition]:
    for node in body:
        end = node.end_lineno or node.lineno
        if isinstance(node, ast.ClassDef | source.Definition):
            is_class = isinstance(node, ast.ClassDef)
            yield Definition(
                node.name,
                node.lineno,
                end,
                "class" if is_class else "function",
                owner.name if owner else "",
                _purpose(node),
                is_public=not node.name.startswith("_"),
                is_decorated=not all(_REGISTERS_NOTHING.fullmatch(dotted(d)) for d in node.decorator_list),
                is_derived=bool(getattr(owner or node, "bases", None)),
            )
            if isinstance(node, ast.ClassDef) and not owner:
                yield from _definitions(node.body, node)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and not owner:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Name):
                made = _MADE_BY.get(last_name(node.value), "") if isinstance(node.value, ast.Call) else ""
                is_table = target.id == "urlpatterns"  # which Django takes from any module that is included
                purpose = "URL table" if is_table else made
                yield Definition(target.id, node.lineno, end, "value", purpose=purpose, is_default=is_table)


def _purpose(node: ast.ClassDef | source.Definition) -> str:
    if any(_COMMAND_DECORATOR.fullmatch(dotted(each)) for each in node.decorator_list):
        return "command"
    if node.name.endswith(("Middleware", "_middleware")):
        return "middleware"
    if isinstance(node, ast.ClassDef):
        if any(_VIEW_CLASS.fullmatch(last_name(base)) for base in node.bases):
            return "view"
    elif [each.arg for each in node.args.args[:1]] == ["request"] and not node.name.startswith("_"):
        return "view"
    return "command" if _COMMAND.fullmatch(node.name) else "handler" if _HANDLER.fullmatch(node.name) else ""


def _imports(node: ast.Import | ast.ImportFrom, is_package: bool) -> Iterator[Import]:
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield Import(alias.name, local=alias.asname or alias.name.partition(".")[0], line=node.lineno)
        else:
            module = "." * node.level + (node.module or "")
            yield Import(module, alias.name, alias.asname or alias.name, is_package, line=node.lineno)


def _outside_fixtures(tree: ast.Module, names: Names) -> Iterator[Import]:
    """A test's parameter that its own file does not provide is as good as imported."""
    provided = _OWN_FIXTURES | {each.name for each in names.definitions}
    for _, node in source.definitions(tree):
        marks = " ".join(map(ast.unparse, node.decorator_list)) if node.name.startswith("test") else ""
        is_fixture = any(last_name(each) == "fixture" for each in node.decorator_list)
        if isinstance(node, source.Definition) and (node.name.startswith("test") or is_fixture):
            wanted = {each.arg for each in node.args.args} - provided - set(re.findall(r"\w+", marks))
            yield from (Import("conftest", name, name) for name in sorted(wanted))


def _mentions(nodes: list[ast.AST]) -> Iterator[Mention]:
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            yield Mention(
                node.id if isinstance(node, ast.Name) else node.attr,
                node.lineno,
                "call" if node in called else "member" if node in owners else "value",
                isinstance(node, ast.Attribute),
            )


def is_found_by_its_path(path: str, manifest: str) -> bool:
    return bool(_FOUND_BY_PATH.search(path))


def leads_to(importer: str, imported: Import, path: str) -> bool:
    module = imported.module.lstrip(".")
    level = len(imported.module) - len(module)
    above = PurePosixPath(importer).parts[:-level] if level else ()
    parts = (*above, *filter(None, module.split(".")))
    target = module_path(path).parts
    return any(each and target[-len(each) :] == each for each in (parts, (*parts, imported.name)))


def is_sealed(imported: Import) -> bool:
    return any(map(_SEALED.fullmatch, (imported.module, imported.module.partition(".")[0])))


def loader(host: str, path: str, data: bytes, folder: str) -> str:
    module = ".".join(module_path(path).relative_to(folder).parts).removeprefix("src.")
    return f"from {module} import *\n"
