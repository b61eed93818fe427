"""A shell script is one unit."""

import re
import shlex

from couldfail.change.tooling.units import Piece, Read, Unit
from couldfail.languages.shell import kind_of_name


def units(path: str, read: Read, args: tuple[str, ...]) -> dict[str, Unit]:
    text = read(path)
    if not re.match(r"#!.*\b(ba|da|z|k)?sh\b", text) and not path.endswith((".sh", ".bash")):
        return {}
    text = re.sub(r'"\$@"|"\$\{@\}"|\$[@*]', lambda _: shlex.join(args), text) if args else text
    is_main = kind_of_name(path.rpartition("/")[2]) == "test"
    return {"": Unit(f"`{path}`", [Piece(path, 1, text)], is_main)}
