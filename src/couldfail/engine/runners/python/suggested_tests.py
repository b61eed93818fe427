"""Writes a counterexample as a test, in the manner of one that the project has."""

import ast
import re
from collections.abc import Iterator
from itertools import count

from couldfail.core.marks import UNREVIEWED
from couldfail.engine.runners.counterexamples import TestDraft
from couldfail.languages.effects import split_words
from couldfail.languages.python import source
from couldfail.languages.python.source import Definition, Source
from couldfail.probe.counterexamples import programs

WIDTH = 79
_PLAIN_STRING = re.compile(r"""\"(?:[^"\\]|\\.)*"|'((?:[^'\\]|\\.)*)'""")
_REVIEW = f"# {UNREVIEWED} (check this, then delete the line)"
_FILL_IN = "# Work out from the task what this should give, or raise."


def write(data: bytes, draft: TestDraft, taken: set[str]) -> tuple[str, int, bytes] | None:
    parsed = source.parse(data)
    definitions = dict(source.definitions(parsed.tree)) if parsed else {}
    if not parsed or not isinstance(model := definitions.get(draft.beside), Definition):
        return None
    owner, dot, _ = draft.beside.rpartition(".")
    stem = "_".join(["test", *split_words(draft.subject.rpartition(".")[2]), "case"])
    in_use = {name.rpartition(".")[2] for name in (*definitions, *taken)}
    name = next(each for each in (f"{stem}_{n}" for n in count(1)) if each not in in_use)
    writer = _Writer(parsed, model, definitions.get(owner))
    header = f"def {name}({'self' * bool(owner)}){' -> None' * bool(model.returns)}:"
    docstring = ['"""A case that the other tests leave open."""'] * bool(source.docstring(model))
    body = (f"{writer.indent}{line}" if line else "" for line in (*docstring, *writer.body(draft)))
    margin = parsed.lines[model.lineno - 1][: model.col_offset]
    lines = [*(margin + line if line else "" for line in (header, *body)), *[""] * (1 if owner else 2)]
    first = source.first_line(model)
    while first > 2 and parsed.lines[first - 2].lstrip().startswith("#"):
        first -= 1
    text = parsed.encode("".join(line + parsed.newline for line in lines))
    return owner + dot + name, first, text.removeprefix(parsed.encode(""))


class _Writer:
    def __init__(self, parsed: Source, model: Definition, owner: ast.stmt | None) -> None:
        self.parsed = parsed
        self.is_unittest = bool(owner) and "self.assert" in parsed.segment(owner or model)
        body = parsed.lines[model.body[0].lineno - 1]
        self.indent = body[model.col_offset : len(body) - len(body.lstrip())] or "    "
        self.room = WIDTH - model.col_offset - len(self.indent)
        self.likes_double = parsed.text.count('"') >= parsed.text.count("'")
        self.imports: set[str] = set()

    def body(self, draft: TestDraft) -> list[str]:
        *steps, last = map(self._spelled, draft.found.lines)
        if draft.is_blank:
            steps += [_FILL_IN, *self._equal(last, "...")]
        elif draft.found.error:
            raises = "self.assertRaises" if self.is_unittest else self._name("", "pytest.raises")
            is_call = isinstance(ast.parse(last, mode="eval").body, ast.Call)
            steps += [_REVIEW, f"with {raises}({self._spelled(draft.found.error)}):"]
            steps.append(f"{self.indent}{'_ = ' * (not is_call)}{last}")
        else:
            *before, assertion = self._equal(last, self._quoted(draft.found.value))
            steps += [*before, _REVIEW, assertion]
        return [
            *sorted(self.imports, key=lambda line: (line[0] == "f", line)),
            *[""] * bool(self.imports),
            *steps,
        ]

    def _equal(self, actual: str, expected: str) -> Iterator[str]:
        """A side that makes the line too long gets a line of its own."""
        is_constant = expected in ("None", "True", "False")
        template = f"assert {{}} {'is' if is_constant else '=='} {{}}"
        if self.is_unittest:
            template = f"self.assert{'Is' if is_constant else 'Equal'}({{}}, {{}})"
        if len(template.format(actual, expected)) > self.room:
            yield f"result = {actual}"
            actual = "result"
        if len(template.format(actual, expected)) > self.room:
            yield f"expected = {expected}"
            expected = "expected"
        yield template.format(actual, expected)

    def _spelled(self, text: str) -> str:
        return programs.spelled(self._quoted(text), self._name)

    def _quoted(self, text: str) -> str:
        def doubled(found: re.Match[str]) -> str:
            return found[0] if found[1] is None or '"' in found[1] else f'"{found[1]}"'

        return _PLAIN_STRING.sub(doubled, text) if self.likes_double else text

    def _name(self, module: str, name: str) -> str:
        """A name as the file's own imports give it. Failing that, the test imports it."""
        top, dot, rest = name.partition(".")
        bound = dict(self._bindings())
        package = module.partition(".")[0]
        for imported, local in bound.items():
            is_same = imported.rpartition(".")[2] == top and imported.partition(".")[0] in (package, "", top)
            if is_same:
                return local + dot + rest
        for holder in (module, package) if module else ():
            if holder in bound and (holder == module or f"{bound[holder]}.{top}" in self.parsed.text):
                return f"{bound[holder]}.{name}"
        if module != "builtins" and f"{module}.*" not in bound:
            self.imports.add(programs.import_line(module, top))
        return name

    def _bindings(self) -> Iterator[tuple[str, str]]:
        for statement in self.parsed.tree.body:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                start = f"{statement.module or ''}." if isinstance(statement, ast.ImportFrom) else ""
                yield from ((start + each.name, each.asname or each.name) for each in statement.names)
