"""Rewrites one side's test files to use the other side's names. Their lines keep their numbers."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from couldfail.change.files import Change, cached_on_change
from couldfail.change.renames.finding import KEY, homes, module_name, renames, sources
from couldfail.change.renames.words import WORD, substitutions
from couldfail.change.roles import Role
from couldfail.change.versions import ChangedFile, Version
from couldfail.core.model import Side
from couldfail.core.text import decode_source
from couldfail.languages.declarations import Span, TextEdit, applied, declarative_of
from couldfail.languages.renaming import Imported, renaming_of

# A string that is a name, a path to one, or a list of them.
_NAMES = re.compile(r"""(["'])[\w$@./-]+(, ?\w+)*\1""")
_BEFORE_A_TITLE = re.compile(r"\b(describe|it|test|suite|context)(\.\w+)*\(\s*$")


def _other(side: Side) -> Side:
    return "new" if side == "old" else "old"


@cached_on_change
def adapted_tests(change: Change, side: Side) -> dict[str, Version]:
    """By path, those of a side's test files that need rewriting to run on the other side's code."""
    found = {}
    for file in change.with_role(Role.TEST, Role.CONFIG) if sources(change) else ():
        version = file.at(side)
        if not version or not file.language or not renaming_of(file.path):
            continue
        text = decode_source(version.data)
        if "\ufffd" not in text and file.language.tests(version.data) is not None:
            adapted = _reimported(change, file, side, _renamed(change, file, side, text))
            if adapted != text:
                found[version.path] = replace(version, data=adapted.encode())
    return found


def for_new_code(change: Change, version: Version) -> Version:
    """A test file of the base, as it runs on the new code."""
    return adapted_tests(change, "old").get(version.path, version)


def _renamed(change: Change, file: ChangedFile, side: Side, text: str) -> str:
    names = renames(change) if side == "old" else {new: old for old, new in renames(change).items()}
    if names.keys().isdisjoint(WORD.findall(text)):
        return text
    values = _values(change, side, names)
    counterpart = decode_source(file.data(_other(side)))
    # A word that the other version still has also means something else. Then it is renamed where its author did.
    ambiguous = {word[0] for word in _uses(file.path, counterpart, names, values)}
    followed = {
        each.start for each in substitutions(text, counterpart, ambiguous) if names.get(each.was) == each.now
    }
    uses = _uses(file.path, text, names, values)
    chosen = (word for word in uses if word[0] not in ambiguous or word.start() in followed)
    return applied(text, [TextEdit(*word.span(), names[word[0]]) for word in chosen])


def _values(change: Change, side: Side, names: Mapping[str, str]) -> set[str]:
    """The names that the source also has as plain strings. A test that expects one is not following a rename."""
    texts = (re.sub(r"(?s)__all__ = .*?[\])]", "", v.text) for f in sources(change) if (v := f.at(side)))
    return {
        word for text in texts for word in re.findall(r"""["'](\w+)["']""", KEY.sub("", text))
    } & names.keys()


def _uses(path: str, text: str, names: Mapping[str, str], values: set[str]) -> Iterator[re.Match[str]]:
    prose = list(_prose(path, text, values))
    for word in WORD.finditer(text):
        if word[0] in names and not any(start <= word.start() < end for start, end in prose):
            yield word


def _prose(path: str, text: str, values: set[str]) -> Iterator[Span]:
    """The strings in which a word is not a name."""
    declarative = declarative_of(path)
    keys = {key.start(1) - 1 for key in KEY.finditer(text)}
    for (start, end), written, _ in declarative.texts(text.encode()) if declarative else ():
        if re.match("[fF`]", written):  # all but what it interpolates
            yield from (
                (start + a, start + b) for a, b in (m.span() for m in re.finditer(r"(^|\})[^{]*", written))
            )
        elif start not in keys and (
            not _NAMES.fullmatch(written)
            or written[1:-1] in values
            or _BEFORE_A_TITLE.search(text, max(start - 40, 0), start)
        ):
            yield start, end


def _reimported(change: Change, file: ChangedFile, side: Side, text: str) -> str:
    """Import each moved name from where the other side has it, and stand in for those that the base lacks."""
    language = renaming_of(file.path)
    assert language
    theirs = [each for statement in language.imports(file.data(_other(side))) for each in statement.names]
    lacking = new_imports(change, file) if side == "new" else set()
    edits, endings = [], []
    for span, names in language.imports(text.encode()):
        wanted = [_relocated(change, each, theirs) for each in names if each.local not in lacking]
        if wanted != list(names):
            written = text[slice(*span)]
            line, ending = language.stand_ins([each.local for each in names if each.local in lacking])
            edits.append(
                TextEdit(*span, language.written(wanted, written) + line + "\n" * written.count("\n"))
            )
            endings.append(ending)
    return applied(text, edits) + "".join(endings)


def _relocated(change: Change, imported: Imported, theirs: list[Imported]) -> Imported:
    forward = renames(change)
    old = next((old for old, new in forward.items() if new == imported.name), imported.name)
    before, after = homes(change, "old").get(old), homes(change, "new").get(forward.get(old, old))
    modules = [each.module for each in theirs if each.name == imported.name]
    has_moved = before and after and before != after and modules and imported.module not in modules
    return imported._replace(module=modules[0]) if has_moved else imported


def new_imports(change: Change, file: ChangedFile) -> set[str]:
    """The names under which a test file imports what the base has under no name at all."""
    language = renaming_of(file.path)
    if not language:
        return set()
    renamed = set(renames(change).values())
    names = homes(change, "new").keys() - homes(change, "old").keys() - renamed
    modules = {module_name(each.path) for each in sources(change) if not each.old} - renamed
    before, after = (
        {each for found in language.imports(file.data(s)) for each in found.names} for s in ("old", "new")
    )
    had = {each.name for each in before if each.name} | {each.module for each in before}

    def is_new(imported: Imported) -> bool:
        if imported.name in had or imported.name in renamed:
            return False
        stem = re.split(r"[./]", re.sub(r"\.[cm]?[jt]sx?$", "", imported.module))[-1]
        return imported.name in names | modules or (stem in modules and imported.module not in had)

    return {each.local for each in after if is_new(each)}
