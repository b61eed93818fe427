"""Calls that no type checker follows: by a framework, by a script as it runs, and an `await` of a mocked function."""

import ast
import re
from collections.abc import Iterator

from couldfail.languages.python import source
from couldfail.languages.python.source import dotted, last_name

_ROUTES = ("route", "get", "post", "put", "patch", "delete")
_PLACEHOLDER = re.compile(r"<(?:[^<>]+:)?(\w+)>")
_IS_MAIN = re.compile(r"__name__ == '__main__'")
_CLICK_PASSES = ("click.pass_context", "click.pass_obj")
_BUILT_IN = re.compile(r"(dict|list|set|frozenset|tuple|str|bytes|int|float|bool|len|sum|sorted|None)\b")
_PLAIN_VALUES = (
    *(ast.Constant, ast.JoinedStr, ast.Dict, ast.List, ast.Set, ast.Tuple, ast.Compare),
    *(ast.DictComp, ast.ListComp, ast.SetComp),
)


def unaccepted(data: bytes) -> Iterator[tuple[int, str]]:
    """The line and the fault of each click command or Flask view that lacks a parameter which it is passed."""
    parsed = source.parse(data) if re.search(rb"\b(click|flask)\b", data) else None
    for _, function in source.definitions(parsed.tree) if parsed else ():
        if isinstance(function, ast.ClassDef) or function.args.kwarg:
            continue
        passed = [_passed_by(decorator, data) for decorator in function.decorator_list]
        taken = {each.arg for each in (*function.args.args, *function.args.kwonlyargs)}
        # Any other decorator may take or add arguments.
        if None not in passed and (
            lacking := [name for names in passed for name in names or () if name not in taken]
        ):
            yield function.lineno, f"{function.name}() is passed `{lacking[0]}`, and has no such parameter"


def _passed_by(decorator: ast.expr, data: bytes) -> list[str] | None:
    """The keywords that a decorator has its function called with. None if that is not known."""
    name = dotted(decorator)
    if name in _CLICK_PASSES:
        return []
    if not isinstance(decorator, ast.Call) or {"cls", "expose_value", None} & {
        k.arg for k in decorator.keywords
    }:
        return None
    if last_name(decorator) in ("command", "group"):
        return []
    texts = [
        each.value
        for each in decorator.args
        if isinstance(each, ast.Constant) and isinstance(each.value, str)
    ]
    if not texts or len(texts) < len(decorator.args):
        return None
    if name in ("click.option", "click.argument"):
        return [_click_name(texts) if name == "click.option" else texts[0].replace("-", "_").lower()]
    is_flask = re.search(rb"(?m)^(from|import) flask\b", data) and b"url_value_preprocessor" not in data
    return _PLACEHOLDER.findall(texts[0]) if is_flask and last_name(decorator) in _ROUTES else None


def _click_name(spellings: list[str]) -> str:
    """An option's own name, or else its first spelling with the most dashes."""
    flags = [each.split("/")[0].strip() for each in spellings]
    longest = max(flags, key=lambda flag: len(flag) - len(flag.lstrip("-")))
    return next(
        (each for each in spellings if each.isidentifier()), longest.lstrip("-").replace("-", "_").lower()
    )


def is_never_awaitable(data: bytes, name: str) -> bool:
    """Whether the function of this qualified name is seen to give a plain value."""
    parsed = source.parse(data)
    function = dict(source.definitions(parsed.tree)).get(name) if parsed else None
    if not isinstance(function, ast.FunctionDef):
        return False
    if function.returns:
        return all(_BUILT_IN.match(each) for each in ast.unparse(function.returns).split(" | "))
    values = [node.value for node in source.walk(function) if isinstance(node, ast.Return)]
    is_placeholder = re.match(r"pass|raise|\.\.\.|['\"]", ast.unparse(function.body[-1]))
    return all(map(_is_plain, values)) and not is_placeholder


def _is_plain(value: ast.expr | None) -> bool:
    is_converted = isinstance(value, ast.Call) and _BUILT_IN.fullmatch(dotted(value))
    return value is None or isinstance(value, _PLAIN_VALUES) or bool(is_converted)


def defined_too_late(data: bytes) -> Iterator[tuple[int, str]]:
    """Each function or class below the `__main__` guard that code above it uses. Importing the file hides that."""
    parsed = source.parse(data) if b"__main__" in data else None
    body = parsed.tree.body if parsed else []
    guards = (
        n
        for n, each in enumerate(body)
        if isinstance(each, ast.If) and _IS_MAIN.fullmatch(ast.unparse(each.test))
    )
    if (last := max(guards, default=None)) is None:
        return
    used = {node.id for each in body[: last + 1] for node in source.walk(each) if isinstance(node, ast.Name)}
    for late in body[last + 1 :]:
        if isinstance(late, ast.ClassDef | source.Definition) and late.name in used:
            yield late.lineno, f"{late.name} is defined only after the `__main__` guard has run"
