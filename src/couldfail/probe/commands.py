"""Reads from its arguments what a program will do, since the audit hook ends where Python does."""

from __future__ import annotations

import os
import re
import shlex

from .targets import address, exists, resolve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .targets import Effect


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_SHELLS = _names("sh bash dash zsh ksh")
_PREFIXES = _names("env exec command nice nohup time timeout ! { if then elif else while until do")
_REMOVERS = _names("rm rmdir unlink shred")
_OPERANDS = {  # those that each program writes
    **dict.fromkeys((*_REMOVERS, "mv", "touch", "mkdir", "tee"), slice(None)),
    **dict.fromkeys(("chmod", "chown", "chgrp"), slice(1, None)),
    **dict.fromkeys(("cp", "ln", "install", "truncate"), slice(-1, None)),
}
_HARMLESS = _names(
    ": [ basename cat cd cut date diff dirname done echo exit export false fi file for grep head hostname id"
    " ldconfig ls printf pwd read set sleep sort stty tail test tput tr true uname uniq wc which whoami }"
)
_REMOTE_GIT = _names("clone fetch pull push ls-remote submodule")
_URL = re.compile(r"(?:(https?|ftp)://)?(?:[^/@\s]*@)?(\[[\da-fA-F:]+\]|[\w.-]+)(?::(\d+))?(?:[/?#]|$)")
_PORTS = {"http": 80, "https": 443, "ftp": 21}


def effects(argv: list[str], cwd: str) -> Iterator[Effect]:
    """Yield what a command will do. A program whose arguments do not tell all is a "run" effect."""
    argv = _without_prefixes(argv)
    if not argv:
        return
    name, args = argv[0].rpartition("/")[2], argv[1:]
    operands = [arg for arg in args if arg and not arg.startswith("-")]
    if name in _SHELLS and operands and any(re.fullmatch(r"-[a-z]*c[a-z]*", arg) for arg in args):
        yield from _script(operands[0], cwd)
    elif name in _OPERANDS:
        yield from _file_command(name, operands, cwd)
    elif name in ("curl", "wget"):
        yield from _download(name, args, cwd)
    elif name == "git":
        yield "run", "git " + next((word for word in operands if word in _REMOTE_GIT), "(local)")
    elif name not in _HARMLESS and not re.fullmatch(r"(python|pypy)[\d.]*t?|pytest", name):
        if name == "find" and "-delete" in args and operands:
            yield "write", resolve(os.path.join(cwd, operands[0]))
        if _is_program(argv[0], cwd):
            yield "run", name


def _without_prefixes(argv: list[str]) -> list[str]:
    """Drop what only leads up to the program, such as `env A=1` or `timeout 5s`."""
    while argv and (argv[0].rpartition("/")[2] in _PREFIXES or re.match(r"\w+=|-|[\d.]+[smh]?$", argv[0])):
        argv = argv[1:]
    return argv


def _file_command(name: str, operands: list[str], cwd: str) -> Iterator[Effect]:
    for operand in operands[_OPERANDS[name]]:
        path = resolve(os.path.join(cwd, operand), follow=name not in (*_REMOVERS, "mv", "ln"))
        is_idle = not exists(path) if name in _REMOVERS else name == "mkdir" and exists(path)
        if not is_idle:
            yield "write", path


def _is_program(word: str, cwd: str) -> bool:
    folders = [cwd] if "/" in word else os.get_exec_path()
    return any(exists(os.path.join(folder, word)) for folder in folders)


def _download(name: str, args: list[str], cwd: str) -> Iterator[Effect]:
    output = ("-o", "--output") if name == "curl" else ("-O", "-P")
    found = False
    for before, arg in zip(["", *args], args):
        if before in output and arg != "-":
            yield "write", resolve(os.path.join(cwd, arg))
        elif (url := _URL.match(arg)) and (url[1] or url[3]):
            found = True
            yield "connect", address(url[2].strip("[]"), url[3] or _PORTS[url[1]])
    if not found:
        yield "run", name


def _script(text: str, cwd: str) -> Iterator[Effect]:
    lexer = shlex.shlex(text.replace("\\\n", "").replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = iter([*lexer, ";"])
    except ValueError:
        yield "run", "sh"
        return
    command: list[str] = []
    for word in words:
        if not word or word.strip("<>&|;()"):
            command += _expanded(word, cwd)
        elif "<" in word or ">" in word:
            target = _expanded(next(words, ""), cwd)[0]
            if command and command[-1] in ("1", "2"):
                command.pop()
            if ">" in word and not word.endswith("&"):
                yield "write", resolve(os.path.join(cwd, target))
        else:
            if command[:1] == ["cd"] and command[1:]:
                cwd = resolve(os.path.join(cwd, command[-1]))
            yield from effects(command, cwd)
            command = []


def _expanded(word: str, cwd: str) -> list[str]:
    word = os.path.expanduser(os.path.expandvars(word))
    if "*" not in word and "?" not in word:
        return [word]
    import glob

    return glob.glob(os.path.join(glob.escape(cwd), word)) or [word]
