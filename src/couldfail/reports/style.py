"""Colour codes for a terminal. The command line strips them where they are not wanted."""

_COLOUR_CODES = {"red": 31, "green": 32, "yellow": 33, "cyan": 36}


def style(text: str, *, fg: str | None = None, bold: bool = False, dim: bool = False) -> str:
    codes = [_COLOUR_CODES[fg]] if fg else []
    if bold:
        codes.append(1)
    if dim:
        codes.append(2)
    return "".join(f"\x1b[{code}m" for code in codes) + f"{text}\x1b[0m"
