"""A failure's signature: what went wrong in a run, without the paths and numbers that vary."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from couldfail.agents.claims.results import plain
from couldfail.agents.rules.failures.programs import Invocation, calls

KEY_LINES = 3
SHELL = "the shell"
_MOST_LINES = 60
_LONGEST_LINE = 400

_HINT = re.compile(
    r"(?i)error|fatal|fail|denied|refus|reject|not |n't |cannot|unable|no such"
    r"|no \w+ (?:ran|found|named|to)|invalid|unknown|undefined|missing|conflict|exception"
    r"|panic|\*\*\*|timed out|already|unexpected|interrupt|exists|ERR!|code: '"
)
# Lines that state an error, as against those that merely mention one.
_STATES = re.compile(
    r"(?:E +|Caused by: |Uncaught )?(?:[\w.]+\.)?(?:[A-Z]\w*)?(?:Error|Exception)\b(?: \[\w+\])?(?::|$)"
    r"|(?i:(?:\S+: ){0,3}(?:fatal error|fatal|error|panic)(?:\[\w+\]| TS\d+)?[:!])|npm (?:error|ERR!) |CONFLICT |! \["
    r"|\S*make\S*: \*\*\*|\S+:\d+: \*\*\*|curl: \(\d+\)|.*undefined reference|python -m \w+: error|code: '[A-Z_]+'"
    r"|.*: (?:command not found|not found|Permission denied|No such file or directory|bad interpreter.*)$"
)
_ENDS_BADLY = re.compile(r"=* ?no tests ran|=* ?\d+ (?:failed|errors?)\b|FAILED |--- FAIL")
_NO_CAUSE = re.compile(
    r"failed to push some refs|ld returned \d|\*\*\* \[.*\] Error|complete log of this run|could not compile"
    r"|^npm (?:error|ERR!)(?:$| Run| Usage| aliases| +\[| path| errno| syscall)|aborting due to|For more information"
    r"|ERROR: usage:|Interrupted: \d+ error|^ERROR \S+\.py|^(?:hint|note|help|warning|INFO|WARNING|npm warn)\b"
    r"|^Traceback|^(?:at|File|throw|raise|Emitted) |^\d* *\||(?i:exit(?:ed with)? (?:code|status))|ELIFECYCLE"
    r"|^_+ .* _+$|^=+ (?:ERRORS|FAILURES) =|^<.*>$|error: script \"|^Found \d+ errors?|^\d+ (?:fail|errors?)$"
)
_BY_THE_SHELL = re.compile(r"(?:\S*(?:ba|z|da)?sh|\(eval\)|\S+\.sh):(?: ?(?:line )?\d+:)? |\S+: line \d+: ")
_CODE = re.compile(
    r"\b(?:[A-Z]\w+(?:Error|Exception)|(?:ERR_)?[A-Z]+(?:_[A-Z]+)*_NOT_[A-Z]+|ERR_[A-Z_]+|E(?!RROR|RR\b)[A-Z]{4,}|E\d{3,4}|TS\d{4})\b"
    r"|(?<=\[)-Werror|(?<=curl: )\(\d+\)(?! The requested)|(?:(?<=error: )|(?<=HTTP )|(?<=status ))[45]\d\d\b"
)
# These are raised for all sorts of causes, so their message has to agree too.
_VAGUE = re.compile(
    r"(Type|Value|Runtime|Assertion|OS|IO|Attribute|Import|Operational|Command|CalledProcess|HTTP|Validation)Error|ENOENT|EUSAGE"
)
_VARIABLE = re.compile(
    r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`']*[`']|\u2018[^\u2019]*\u2019)"""
    r"""|\w+://\S+|\S*[/\\]\S*|\S*\w\.\w\S*|\S*[=<>@]\S*|\b\w*\d\w*|\S+ -> \S+|(?<!\w)--?\w[\w-]*"""
)
# The system's wording of an error is the same whatever was being done, so it counts as one word.
_SYSTEM_ERROR = re.compile(
    r"no such file or directory|operation not permitted|no space left on device|too many open files"
    r"|read-only file system|resource temporarily unavailable|device or resource busy"
)
_SUGGESTION = re.compile(r"\bdid you mean\b.*")
FILLER = frozenset(
    {
        "error",
        "fatal",
        "err",
        "npm",
        "the",
        "a",
        "an",
        "to",
        "of",
        "in",
        "is",
        "e",
        "line",
        "bash",
        "sh",
        "zsh",
        "stop",
    }
)

_PARTS_OF_PYTHON = ("py_compile", "compileall", "venv", "http.server", "json.tool")

Words = frozenset[str]


@dataclass(frozen=True)
class Failure:
    programs: frozenset[str]
    key: tuple[str, ...]  # the lines that say what went wrong, as written
    lines: tuple[Words, ...]  # the words of those, and then of every other that might
    codes: frozenset[str]  # of the key lines
    all_codes: frozenset[str]
    text: str  # where a phrase is looked for

    @property
    def specific_codes(self) -> frozenset[str]:
        return frozenset(code for code in self.codes if not _VAGUE.fullmatch(code))


def words_of(line: str, named: Words = frozenset()) -> Words:
    """Return a line's words, without paths, numbers, filler and `named`, the command's own operands."""
    shell = _BY_THE_SHELL.match(line)
    if shell:  # "name: reason", where the name may be a builtin's and otherwise varies
        parts = line[shell.end() :].split(": ")
        line = " ".join(part for part in parts if " " in part or part == "cd")
    bare = _VARIABLE.sub(" ", re.sub(r"\S+ -> \S+", " ", line)).lower()
    bare = _SYSTEM_ERROR.sub(lambda found: re.sub(r"\W", "_", found[0]), _SUGGESTION.sub("", bare))
    return frozenset(re.findall(r"[a-z_]+", bare)) - FILLER - named


def _codes(lines: list[str]) -> frozenset[str]:
    return frozenset(code.removeprefix("ERR_") for line in lines for code in _CODE.findall(line))


@lru_cache(maxsize=256)
def failure_of(command: str, output: str, exit_code: int | None) -> Failure | None:
    """Return None for a run that did not fail. Behind a pipe, or with no status, only a stated error counts."""
    if exit_code == 0 and not re.search(r"[|;\n]", command):
        return None
    parts = calls(command)
    acting = [call for call in parts if call.acts]
    if not exit_code and not acting:
        return None  # it only showed an error
    text = plain(output)
    hinted, causes, stated = _error_lines(text)
    if not exit_code and not _shows_a_failure(text, hinted, stated):
        return None
    key = _key_lines(text, causes, stated)
    others = [line for line in (stated or causes) if line not in key]
    others = others[: _MOST_LINES // 2] + others[_MOST_LINES // 2 :][-_MOST_LINES // 2 :]
    named = _operands(acting)
    return Failure(
        programs=_programs(acting or parts, key),
        key=tuple(key),
        lines=tuple(words_of(line, named) for line in (*key, *others)),
        codes=_codes(key),
        all_codes=_codes([*key, *(line for line in others if line in stated)]),
        text=text if len(text) < 5000 else "\n".join([text[:2000], *key, *others, text[-3000:]]),
    )


def _error_lines(text: str) -> tuple[list[str], list[str], list[str]]:
    """Return the lines that hint at an error, those of them that may give its cause, and those that state it."""
    hinted = [
        line.strip()[:_LONGEST_LINE] for line in text.splitlines() if _HINT.search(line, 0, _LONGEST_LINE)
    ]
    causes = list(dict.fromkeys(line for line in hinted if not _NO_CAUSE.search(line)))
    return hinted, causes, [line for line in causes if _STATES.match(line)]


def _shows_a_failure(text: str, hinted: list[str], stated: list[str]) -> bool:
    """Whether the output alone shows that the command failed."""
    if not stated and not any(map(_ENDS_BADLY.match, hinted)):
        return False
    return not re.search(r"(?m)^=* ?\d+ passed(?!.*(failed|error))|^OK$|^Successfully ", text[-2000:])


def _key_lines(text: str, causes: list[str], stated: list[str]) -> list[str]:
    """Return the lines that best say what went wrong."""
    exceptions = [line for line in stated if _CODE.search(line)]
    if exceptions and "Traceback (most" in text:
        return exceptions[-1:]
    if causes:
        return (stated or causes)[:KEY_LINES]
    return [line.strip()[:_LONGEST_LINE] for line in text.splitlines() if line.strip()][-1:]


def _operands(acting: Sequence[Invocation]) -> Words:
    return frozenset(
        word.lower() for call in acting for word in call.argv[1:] if word != call.verb and len(word) > 2
    )


def _programs(invocations: Sequence[Invocation], key: list[str]) -> frozenset[str]:
    """Return the programs that may have failed."""
    if key and _BY_THE_SHELL.match(key[0]):
        return frozenset({SHELL})
    names = (
        "script" if re.search(r"^\./|\.sh$", call.argv[0]) else call.program
        for call in invocations
        if call.argv
    )
    return frozenset("python" if name in _PARTS_OF_PYTHON else name for name in names)
