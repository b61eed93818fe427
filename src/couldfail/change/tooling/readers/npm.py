"""The scripts of a package.json, which run under `sh -c` between their `pre` and `post` scripts."""

import shlex

from couldfail.change.tooling.documents import find_line, load_json, scalar, table
from couldfail.change.tooling.units import MAIN_NAMES, Piece, Read, Unit, folder_of


def units(path: str, read: Read, args: tuple[str, ...]) -> dict[str, Unit]:
    text = read(path)
    scripts = table(load_json(text), "scripts")
    passed = shlex.join(args[args.index("--") + 1 :]) if "--" in args else ""
    found = {}
    for name in scripts:
        pieces = [
            Piece(
                path,
                find_line(text, '"scripts"', f'"{part}"'),
                f"{scalar(scripts[part])} {passed if part == name else ''}",
                folder_of(path),
            )
            for part in (f"pre{name}", name, f"post{name}")
            if part in scripts
        ]
        found[name] = Unit(f"the `{name}` script", pieces, name in MAIN_NAMES)
    return found
