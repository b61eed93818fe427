"""A first look at a command, without the shell parser: hooks make one for every tool call."""

import re

from couldfail.agents.claims import effects

# A discarded stream, a file that is read, the end of a simple command, a word, or anything else.
_TOKEN = (
    r"""[12&]?> ?/dev/null(?![\w./-])|2>&1|\\\n|(?P<input><(?![<>(]))|(?P<end>[|&;\n])"""
    r"""|(?P<word>(?>[^\s|&;<>()`'"\\]|\\.|'[^']*+'|"(?>[^"\\`$]|\\[\s\S]|\$(?!\())*+")++)|(?P<other>\S)"""
)
_QUOTED = r"""'([^']*)'|"((?:[^"\\]|\\[\s\S])*)"|\\(.)"""


def _unquoted(found: re.Match[str]) -> str:
    return found[1] or re.sub(r'\\(["\\$])', r"\1", found[2] or "") or found[3] or ""


def only_reads(command: str) -> bool:
    """True only when it is certain that the command neither writes a file nor runs a test."""
    program = command.partition(" ")[0]
    if program.isalnum() and not effects.can_be_a_reader(program):
        return False  # without compiling the patterns, which a hook would wait for
    words: list[str] = []
    is_input = False
    for token in re.finditer(_TOKEN, f"{command}\n\n"):
        if token["other"]:
            return False
        if token["word"] and not is_input:
            words.append(re.sub(_QUOTED, _unquoted, token["word"]))
        elif token["end"] and words:
            if not effects.only_reads(words[0], words[1:]):
                return False
            words = []
        is_input = bool(token["input"])
    return True


def may_name_a_written_file(command: str) -> bool:
    """False only when the shell parser would find none, so that a hook need not load it."""
    text = re.sub(r"""\\\n|['"\\]|[12&]?> ?/dev/null(?![\w./-])|2>&1""", "", command)
    words = set(re.findall(r"[\w-]+", text.replace(":-", " ")))
    has_inline_script = "(" in text and re.search(rf"(?i)\bpy|{'|'.join(effects.INTERPRETERS)}", text)
    return ">" in text or "<<" in text or bool(has_inline_script) or effects.may_write(words)


def may_test(command: str) -> bool:
    """A guess, for a command whose end was never seen."""
    return any(word in command for word in ("test", "jest", "mocha", "tox", "nox", "spec"))
