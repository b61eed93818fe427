"""The names of a JavaScript, TypeScript, Vue or Svelte file, and the ways in which frameworks find code."""

import json
import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from couldfail.core.text import decode_source
from couldfail.languages import trees
from couldfail.languages.javascript.language import GRAMMARS
from couldfail.languages.javascript.modules import exported_names, imports
from couldfail.languages.names import DEFAULT_EXPORT, Definition, Import, Mention, Names, Text, module_path
from couldfail.languages.trees import Node, Tree

_STARTS = ("express()", "fastify(", "Fastify(", "new Hono", "new Koa", "createServer(", "NestFactory.create")
_MOUNTS = ("createRoot(", "ReactDOM.render(", "createApp(", "document.getElementById(")
STARTS_AN_APPLICATION = (*_STARTS, *_MOUNTS, '"bin":', '"start":', '"dev":', "<script", "process.argv")
LOADS_A_FOLDER = (
    "import.meta.glob",
    "require.context",
    "readdir",
    "autoload",
    "globSync",
    "import(`",
    "commandDir",
)
LOOKS_UP_NAMES: frozenset[str] = frozenset()
REACHES_OUT = frozenset(
    {"eval", "Function", "require", "createRequire", "importActual", "requireActual", "fetch"}
    | {"document", "window", "global", "globalThis", "cy", "browser", "page", "Worker", "WebSocket", "Bun"}
)
READS_A_FILE = frozenset(
    {"readFile", "readFileSync", "existsSync", "readdir", "readdirSync", "statSync", "access"}
)
SHOWS_SOURCE = frozenset({"toString"})

_FOUND_BY_PATH = re.compile(
    r"(^|/)(pages/api|server/(api|routes|plugins|middleware)|app/routes|netlify|functions|migrations|scripts?|bin)/"
    r"|(^|/)(\+[\w.@]+|(page|layout|route|loading|error|global-error|not-found|template|default|middleware|proxy"
    r"|sitemap|robots|manifest|instrumentation|hooks|_app|_document|_layout|.*\.(stories|config|d))(\.\w+)+)$"
)
# Frameworks that make a route of each file in some folders.
_ROUTED_FOLDERS = (
    (
        r'"(next|nuxt|astro|gatsby|vike|vite-plugin-pages|unplugin-vue-router)"',
        r"(^|/)(pages|layouts|middleware|plugins)/",
    ),
    (r'"expo-router"', r"(^|/)app/"),
    (r'"(@solidjs/start|@builder.io/qwik-city|@tanstack/router-plugin|nitro(pack)?)"', r"(^|/)routes/"),
    (r'"(vercel|@vercel/node)"', r"(^|/)api/"),
)
_ENTRY = re.compile(r"(^|(^|/)src/)(index|main)\.\w+$")
_COMPONENT_FILES = (".vue", ".svelte")
_SCRIPT_BLOCK = re.compile(r"(?s)<script\b[^>]*>(.*?)</script>")
_FUNCTIONS = (
    "arrow_function",
    "function_expression",
    "function_declaration",
    "generator_function_declaration",
)
_ROUTER = re.compile(r"(new )?([\w$]+\.|require\(.express.\)\.)?(Router|Hono)(<.*>)?\(")
_HANDLER = re.compile(r"(on|handle)[A-Z]\w*|\w+(Handler|Listener)")
_TAKES_A_REQUEST = re.compile(r"\(_?req(uest)?\b[^,]*,_?(res|response|reply)\b")
_SEALED = re.compile(
    r"(node:)?(test|assert|util|crypto|fs|path|url)(/\w+)?|vitest|@jest/globals|bun:test|chai|mocha"
)


def _parse(path: str, data: bytes) -> tuple[Tree | None, str]:
    """A file's script, and its markup if it is a component."""
    script, markup = _split(data) if path.endswith(_COMPONENT_FILES) else (data, "")
    return trees.parse(script, *GRAMMARS), markup


def definitions(path: str, data: bytes) -> list[Definition] | None:
    tree, markup = _parse(path, data)
    if not tree:
        return None
    exports, stem = exported_names(tree), PurePosixPath(path).stem
    whole = [Definition(stem, 1, 1, "value", purpose="component", is_default=True)] if markup else []
    return whole + [
        each for statement in tree.root.children for each in _definitions(statement, exports, stem)
    ]


def read(path: str, data: bytes) -> Names | None:
    tree, markup = _parse(path, data)
    if not tree:
        return None
    is_started = data.startswith(b"#!") or ".listen(" in tree.code or bool(_ENTRY.search(path))
    # Without `setup`, a Vue template sees an import only if the script hands it over.
    is_apart = path.endswith(".vue") and not re.search(rb"<script\b[^>]*\bsetup\b", data)
    unseen = {each.local for each in imports(tree)} if is_apart else set()
    return Names(
        definitions(path, data) or [],
        list(imports(tree)),
        [*_mentions(tree), *(each for each in _markup_mentions(markup) if each.name not in unseen)],
        [Text(node.text[1:-1], node.line) for node in tree.all(*tree.string_kinds)],
        is_program=not markup and (is_started or not exported_names(tree)),
    )


def _split(data: bytes) -> tuple[bytes, str]:
    """A component's scripts, and its markup, each on its own lines."""
    pieces = _SCRIPT_BLOCK.split(decode_source(data))

    def keeping(parity: int) -> str:
        return "".join(p if n % 2 == parity else "\n" * p.count("\n") for n, p in enumerate(pieces))

    return keeping(1).encode(), keeping(0) + "\n"


def _definitions(statement: Node, exports: dict[str, str], stem: str) -> Iterator[Definition]:
    node = statement.field("declaration") or statement
    if node.kind in ("lexical_declaration", "variable_declaration"):
        named = [(each.word("name"), each.field("value")) for each in node.children]
    elif node.kind == "export_statement" and (value := node.field("value")) and value.kind != "identifier":
        named = [(value.word("name") or stem, value)]
        exports = {named[0][0]: DEFAULT_EXPORT}
    elif assigned := re.match(r"(?:module\.)?exports\.([\w$]+) *=", node.text):
        named = [(assigned[1], node.children[0].field("right"))]
    else:
        named = [(node.word("name"), node)] if node.kind in (*_FUNCTIONS, "class_declaration") else []
    for name, value in named:
        if value and re.fullmatch(r"[\w$.-]+", name):
            yield _definition(name, value, statement)._replace(
                is_public=name in exports, is_default=exports.get(name) == DEFAULT_EXPORT
            )
            yield from _methods(name, value)


def _definition(name: str, value: Node, whole: Node) -> Definition:
    return Definition(
        name,
        whole.line,
        whole.end_line,
        "class" if "class" in value.kind else "function" if value.field("body") else "value",
        purpose=_purpose(name, value),
        is_decorated=any(child.kind == "decorator" for node in (value, whole) for child in node.children),
        is_derived=any(child.kind == "class_heritage" for child in value.children),
    )


def _methods(owner: str, value: Node) -> Iterator[Definition]:
    body = value.field("body")
    members = body.children if body and body.kind == "class_body" else []
    for before, member in zip([None, *members], members, strict=False):
        method = _definition(member.word("name"), member.field("value") or member, member)
        if method.kind == "function":
            is_decorated = method.is_decorated or bool(before and before.kind == "decorator")
            yield method._replace(owner=owner, is_decorated=is_decorated)


def _purpose(name: str, value: Node) -> str:
    if _ROUTER.match(value.text):
        return "router"
    if re.match(r"[A-Z][a-z]", name) and "<" in value.code and _has_jsx(value):
        return "component"
    if not value.field("body"):
        return ""
    if _TAKES_A_REQUEST.match(value.word("parameters")) or _HANDLER.fullmatch(name):
        return "handler"
    return "command" if re.fullmatch(r"\w+Command|cmd[A-Z]\w*", name) else ""


def _has_jsx(node: Node) -> bool:
    return bool(re.search(r"</[\w.]*>|/>", node.code))


def _mentions(tree: Tree) -> Iterator[Mention]:
    kinds = ("identifier", "property_identifier", "shorthand_property_identifier")
    for node in tree.all(*kinds):
        parent = node.parent
        if not parent or _only_names_it(node, parent):
            continue
        after = tree.text[node.end : node.end + 40].lstrip()
        yield Mention(
            node.text,
            node.line,
            "call" if after[:1] == "(" else "member" if after.startswith((".", "?.")) else "value",
            node.kind == "property_identifier",
        )
    for pattern in tree.all("shorthand_property_identifier_pattern"):  # as in `const { name } = something`
        declarator = next((a for a in pattern.ancestors if a.kind == "variable_declarator"), None)
        if declarator and not declarator.word("value").startswith("require("):
            yield Mention(pattern.text, pattern.line, "call", is_member=True)


def _only_names_it(node: Node, parent: Node) -> bool:
    """Whether an identifier declares, imports or exports a name, and does not use it."""
    if "import" in parent.kind or "export" in parent.kind or re.match(r"require\(['\"]", parent.text[:9]):
        return True
    if parent.kind in ("variable_declarator", "pair") or parent.kind.endswith(
        ("_declaration", "_definition")
    ):
        return any((own := parent.field(name)) and own.start == node.start for name in ("name", "key"))
    outer = parent.parent if parent.kind in ("object", "member_expression") else parent
    is_export = outer and re.match(r"(module\.exports|exports)(\.[\w$]+)? *=[^=]", outer.text[:200])
    return bool(is_export and outer and outer.kind == "assignment_expression")


def _markup_mentions(markup: str) -> Iterator[Mention]:
    """Each word of a template. `<todo-list>` also stands for `TodoList`, and `$store` for `store`."""
    for number, line in enumerate(markup.split("\n"), 1):
        tags = (tag.title().replace("-", "") for tag in re.findall(r"<([a-z][\w-]*)", line))
        yield from (Mention(word, number, "value") for word in (*re.findall(r"\w+", line), *tags))


def is_found_by_its_path(path: str, manifest: str) -> bool:
    by_folder = (
        re.search(folder, path) for framework, folder in _ROUTED_FOLDERS if re.search(framework, manifest)
    )
    return bool(_FOUND_BY_PATH.search(path)) or any(by_folder)


def leads_to(importer: str, imported: Import, path: str) -> bool:
    """What follows an alias, such as `@/`, is only known to end as the file's path does."""
    spelled = re.sub(r"(/index)?(\.([cm]?[jt]sx?|vue|svelte))?(\?.*)?$", "", imported.module, count=1)
    target = module_path(path)
    if spelled.startswith("."):
        return posixpath.normpath(posixpath.join(posixpath.dirname(importer), spelled)) == str(target)
    return posixpath.basename(spelled).lstrip("@~$#") == target.name


def is_sealed(imported: Import) -> bool:
    return bool(_SEALED.fullmatch(imported.module))


def loader(host: str, path: str, data: bytes, folder: str) -> str:
    text, target = (
        decode_source(data),
        json.dumps("./" + posixpath.relpath(path, posixpath.dirname(host) or ".")),
    )
    pragmas = "".join(f"/** {each} */\n" for each in re.findall(r"@\w+-environment [\w@/.-]+", text))
    return pragmas + (f"import {target};\n" if re.search(r"(?m)^import ", text) else f"require({target});\n")
