"""Makefile targets. Each line has a shell of its own, without `-e`."""

from couldfail.change.tooling.units import MAIN_NAMES, Mask, Piece, Read, Unit, folder_of
from couldfail.languages.makefile import Makefile
from couldfail.languages.shell import Task


def units(path: str, read: Read, args: tuple[str, ...]) -> dict[str, Unit]:
    overrides = {name: value for name, sign, value in (arg.partition("=") for arg in args) if sign}
    if {"-i", "--ignore-errors"}.intersection(args):
        overrides["MAKEFLAGS"] = "-i"
    makefile, folder = Makefile(path, read, overrides), folder_of(path)
    options = makefile.options
    found = {}
    for name, rule in makefile.rules.items():
        if name.startswith("."):
            continue
        needs = tuple(need for need in rule.needs if need in makefile.rules)
        call = Task(
            "make", needs, ("-f", path.rpartition("/")[2], *(f"{k}={v}" for k, v in overrides.items()))
        )
        pieces = [Piece(rule.path, rule.line, call, folder)] if needs else []
        for recipe in makefile.recipes(name):
            mask = Mask(recipe.ignored, recipe.path, recipe.line) if recipe.ignored else None
            pieces.append(Piece(recipe.path, recipe.line, recipe.text, folder, options, mask))
        found[name] = Unit(f"`make {name}`", pieces, name in MAIN_NAMES)
    return found | ({"": found[makefile.default]} if makefile.default in found else {})
