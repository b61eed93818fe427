"""Tells a script, which does its work when it is imported, from a module."""

import ast

from couldfail.languages.python import source

_WORKS = (
    "input",
    "parse_args",
    "run",
    "run_forever",
    "run_polling",
    "serve",
    "serve_forever",
    "mainloop",
    "sleep",
)


def works_on_import(data: bytes) -> bool:
    """Whether the top level, outside any `if`, loops, waits, or calls one of the file's functions for its effect."""
    parsed = source.parse(data)
    pending = list(parsed.tree.body) if parsed else []
    own = {node.name for node in pending if isinstance(node, source.Definition)}
    for node in pending:
        match node:
            case ast.While():
                return True
            case ast.Try() | ast.With() | ast.For():
                pending += node.body
            case ast.Expr(value=ast.Call(func=ast.Name(id=name))) if name in own:
                return True
            case ast.Expr(value=ast.Call() as call) | ast.Assign(value=ast.Call() as call):
                if source.last_name(call) in _WORKS:
                    return True
    return False
