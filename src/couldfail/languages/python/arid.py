"""Recognises code that tests are not expected to check, which mutation testing calls arid: logging, messages
and scaffolding."""

import ast
import re

from couldfail.languages.python.source import Definition, dotted, is_text, last_name, walk

_LOG_CALL = re.compile(
    r"(?i)(^|\.)_*(\w+_)?(log|logger|logging|getLogger|structlog)_*\."
    r"(debug|info|warn|warning|error|exception|critical|log|trace|success|isEnabledFor|basicConfig|setLevel)$"
    r"|^(warnings\.)?warn$|^traceback\.print_\w+$|^(time|asyncio)\.sleep$|(^|\.)getLogger$"
)
_DECLARING = frozenset({"abstractmethod", "abstractproperty", "overload"})
_COSMETIC = frozenset({"__repr__", "__del__", "__rich_repr__", "__dir__"})


def is_logging(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr | ast.Await):
        return is_logging(node.value)
    if isinstance(node, ast.If):
        return not node.orelse and all(is_logging(statement) for statement in node.body)
    if not isinstance(node, ast.Call):
        return False
    to_stderr = any(word.arg == "file" and last_name(word.value) == "stderr" for word in node.keywords)
    return to_stderr or bool(_LOG_CALL.search(dotted(node)))


def is_prose(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and is_text(node.value)


def always_raises(node: ast.stmt) -> bool:
    """A `raise`, `assert False` or `assert_never()`."""
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Constant) and not node.test.value
    return isinstance(node, ast.Raise) or (
        isinstance(node, ast.Expr) and last_name(node.value) == "assert_never"
    )


def is_placeholder(node: ast.stmt) -> bool:
    """`pass`, `...`, a docstring or `raise NotImplementedError`."""
    if isinstance(node, ast.Raise) and node.exc:
        return last_name(node.exc) == "NotImplementedError"
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def is_guard(node: Definition) -> bool:
    parts = walk(node)
    gives_result = any(isinstance(part, ast.Return | ast.Yield) and part.value for part in parts)
    return not gives_result and any(isinstance(part, ast.Raise | ast.Assert) for part in parts)


def is_cosmetic(node: Definition) -> bool:
    work = [
        statement for statement in node.body if not is_placeholder(statement) and not is_logging(statement)
    ]
    is_declared = any(last_name(decorator) in _DECLARING for decorator in node.decorator_list)
    return node.name in _COSMETIC or not work or (is_declared and len(work) == 1)
