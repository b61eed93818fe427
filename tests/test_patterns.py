"""Regular expressions must match alike on every supported Python."""

import ast
import re
from pathlib import Path

import couldfail

_TOKEN = re.compile(r"\\.|\[\^?(?:\\.|[^\\\]])+\]|\(\?>|\(|\)(?:[*+?]\+)?", re.DOTALL)


def possessive_groups_that_are_not_atomic(pattern):
    openings = []
    for token in _TOKEN.findall(pattern):
        if token.startswith("("):
            openings.append(token)
        elif token.startswith(")") and openings and openings.pop() != "(?>" and token != ")":
            yield token


def test_a_group_that_repeats_possessively_is_atomic():
    """Before 3.11.5, `(?:...)*+` keeps what a failed last round consumed. `(?>...)*+` is right on all."""
    assert list(possessive_groups_that_are_not_atomic(r"(?:a[)]\))*+(?>b)++(c)*")) == [")*+"]
    wrong = []
    for file in Path(couldfail.__file__).parent.rglob("*.py"):
        if re.search(r"\)[*+?]\+", source := file.read_text()):
            for node in ast.walk(ast.parse(source)):
                is_text = isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)
                if is_text or isinstance(node, ast.JoinedStr):
                    text = ast.get_source_segment(source, node)
                    if "(?" in text and any(possessive_groups_that_are_not_atomic(text)):
                        wrong.append(f"{file.name}:{node.lineno}")
    assert not wrong
