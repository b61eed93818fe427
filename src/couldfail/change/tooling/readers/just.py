"""The recipes of a justfile. Each line runs under `sh -cu`, unless the recipe is a script."""

import re

from couldfail.change.tooling.units import MAIN_NAMES, Mask, Piece, Read, Unit, folder_of
from couldfail.core.screening import Allowance
from couldfail.languages.shell import Options, Task

_RECIPE = re.compile(
    r"""(?m)^@?([\w-]++)((?>[^:\n"']|"[^"\n]*"|'[^'\n]*')*+):(?!=)(.*)\n((?:(?:[ \t].*)?\n)*)"""
)


def units(path: str, read: Read, args: tuple[str, ...]) -> dict[str, Unit]:
    text, folder = read(path) + "\n", folder_of(path)
    variables = dict(re.findall(r"""(?m)^(?:export +)?([\w-]+) *:= *["'](.*)["'] *$""", text))
    chosen = re.search(r"(?m)^set +shell *:=(.*)", text)
    options = Options().after(re.findall(r"[-+\w]+", chosen[1]) if chosen else [])
    found: dict[str, Unit] = {}
    allowance = Allowance()
    for match in _RECIPE.finditer(text):
        name, line = match[1], text.count("\n", 0, match.start()) + 1
        known = variables | dict(re.findall(r"""(\w+)=["']([^"']*)""", match[2]))
        body = _filled(match[4], known, allowance)
        needs = tuple(re.findall(r"[\w-]+", re.sub(r"""#.*|".*?"|'.*?'""", "", match[3])))
        pieces = [Piece(path, line, Task("just", needs), folder)] if needs else []
        if body.lstrip().startswith("#!"):
            pieces.append(Piece(path, line + 1, body.lstrip(), folder))
            body = ""
        for written in re.split(r"(?<!\\)\n", body):
            command = written.lstrip("@- \t")
            is_ignored = "-" in written.removesuffix(command)
            mask = Mask("a leading `-` makes just ignore its status", path, line + 1) if is_ignored else None
            pieces += [Piece(path, line + 1, command, folder, options, mask)] if command else []
            line += 1 + written.count("\n")
        found[name] = Unit(f"`just {name}`", pieces, name in MAIN_NAMES)
        found.setdefault("", found[name])
    return found


def _filled(body: str, known: dict[str, str], allowance: Allowance) -> str:
    return re.sub(r"\{\{ *(.*?) *\}\}", lambda match: allowance.spend(known.get(match[1], "$JUST")), body)
