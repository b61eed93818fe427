"""Runs our own ty on a project, and keeps the complaints that mean a crash."""

import re
import sys
from collections.abc import Sequence
from functools import cached_property

from ty import find_ty_bin

from couldfail.change.files import Change
from couldfail.change.roles import Role
from couldfail.core.errors import NotMeasured
from couldfail.engine.runners.linter import Complaint
from couldfail.engine.runners.python.interpreter import Interpreter
from couldfail.engine.runners.python.linters import TY
from couldfail.engine.runners.python.modules import Modules
from couldfail.engine.runners.references import Invocation
from couldfail.languages.python import contexts

_SETTINGS = ".couldfail-ty.toml"
_BAD_CALLS = (
    *("missing-argument", "unknown-argument", "too-many-positional-arguments"),
    *("parameter-already-assigned", "positional-only-parameter-as-kwarg", "abstract-class-instantiation"),
)
_MISSING = re.compile(
    r"(Object of type|Class|Module) `([\w.]+|Self@\w+)(?:\[.*\])?` has no (?:attribute|member) `(\w+)`"
)
# Types whose values are nearly always of some subclass, with more attributes.
_GENERAL = re.compile(
    r"object|type|None|AST|expr|stmt|(Base|Abstract|Async|Mutable)\w*|\w*(Base|IO|Type|Error|Exception|Mixin)"
    r"|Iter(able|ator)|Sequence|Mapping|Collection|Handler|Node|Message"
)
# Classes with only these bases have the attributes that their code shows. Others, as of an ORM, may gain more.
_PLAIN_BASES = re.compile(r"(\w+\.)?(\w*Enum|NamedTuple|BaseModel|BaseSettings|Protocol|ABC|str|int|object)")
_MADE_BY_DJANGO = re.compile(r"get_\w+_display|get_(next|previous)_by_\w+")


class TyChecker:
    linter = TY

    def __init__(self, change: Change, python: Interpreter) -> None:
        self.change, self.python = change, python

    @cached_property
    def _modules(self) -> Modules:
        return Modules(self.change)

    def invocation(self, paths: Sequence[str]) -> Invocation:
        if self.python.wrapper:
            raise NotMeasured("the project's packages are in a container, out of the type checker's sight")
        try:
            program = find_ty_bin()
        except FileNotFoundError:
            raise NotMeasured("ty's program is missing; install couldfail again") from None
        # An editable install would lead to the work tree, which holds the new code on both sides.
        roots = sorted({"", *self._modules.roots, *(self._modules.root_of(path) for path in paths)})
        argv = [program, *TY.args, f"--config-file={_SETTINGS}", "--python-platform=all"]
        argv.append("--python-version={}.{}".format(*self.python.version))
        settings = f"[environment]\nroot = {[f'./{root}' for root in roots if self._is_on_base(root)]!r}\n"
        return Invocation(argv, paths, {_SETTINGS: settings.encode()})

    def _is_on_base(self, folder: str) -> bool:
        """ty refuses a root that is absent, and finds a new folder's modules beside their importers anyway."""
        return not folder or any(path.startswith(f"{folder}/") for path in self.change.paths("old"))

    def names(self, complaint: Complaint) -> list[str]:
        quoted = re.findall(r"`([\w.]+)", complaint.message)
        return [name for each in quoted for name in each.split(".") if name and name != "__init__"]

    def would_crash(self, complaint: Complaint) -> bool:
        data = self.change.read("new", complaint.path) or b""
        return self._is_of_crashing_kind(complaint, data) and not contexts.is_guarded(data, complaint.line)

    def _is_of_crashing_kind(self, complaint: Complaint, data: bytes) -> bool:
        name = next(iter(re.findall(r"`(.*?)`", complaint.message)), "")
        if complaint.code in _BAD_CALLS:
            return not re.search(r"(Settings|Config)\(", complaint.source)  # the environment fills those in
        if complaint.code == "unresolved-reference":
            is_open = re.search(rb"import \*|\b(globals|locals|exec)\(", data)
            is_injected = name.startswith("_") or name in ("get_ipython", "display", "reveal_type")
            return not (is_open or is_injected or contexts.is_only_in_annotations(data, complaint.line, name))
        if complaint.code == "import-not-found":
            return self._modules.should_exist(name)
        if complaint.code in ("invalid-await", "not-callable"):
            return bool(re.fullmatch(r"str|int|float|bool|(list|dict)\[[^|]*\]", name))
        missing = _MISSING.match(complaint.message)
        if not missing or complaint.code not in ("missing-attribute", "missing-module-member"):
            return False
        kind, owner, member = missing.groups()
        if kind == "Module":
            is_known = self._modules.path_of(owner) or owner.partition(".")[0] in sys.stdlib_module_names
            return bool(is_known or f"{member}(" in complaint.source) and not self._may_be_set(member)
        owner = contexts.class_at(data, complaint.line) if owner.startswith("Self@") else owner
        return self._lacks(owner.rpartition(".")[2], member, is_called=f".{member}(" in complaint.source)

    def _lacks(self, owner: str, member: str, *, is_called: bool) -> bool:
        """Whether the class really lacks a member, so far as the project's text can tell."""
        if _GENERAL.fullmatch(owner) or member.startswith("__") or _MADE_BY_DJANGO.fullmatch(member):
            return False
        headers = self._matches(owner, rf"(?m)^\s*class {owner}\b(?:\[.*\])?(?:\(([^)]*)\))?")
        if not headers:  # a library's, whose private members its stubs leave out
            return is_called and not member.startswith("_") and not self._may_be_set(member)
        has_subclasses = self._matches(owner, rf"class \w+\([^)]*\b{owner}\b")
        if has_subclasses and self._matches(member, rf"\bdef {member}\b|\b{member} *[:=]"):
            return False
        bases = [base.strip() for header in headers for base in header.split(",") if base.strip()]
        return (is_called or all(map(_PLAIN_BASES.fullmatch, bases))) and not self._may_be_set(member)

    def _may_be_set(self, member: str) -> bool:
        """Whether the source gives some object this attribute from outside its class."""
        return bool(self._matches(member, rf"""(?<!self)\.{member} *=(?!=)|setattr\(.*["']{member}["']"""))

    def _matches(self, word: str, pattern: str) -> list[str]:
        """The matches of a pattern in the source files that hold a word."""
        change = self.change
        paths = change.files_containing([word], "*.py", as_words=True)
        texts = (change.read("new", path) or b"" for path in paths if change.role(path) is Role.SOURCE)
        return [found for text in texts for found in re.findall(pattern, text.decode(errors="replace"))]
