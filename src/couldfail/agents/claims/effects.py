"""What common programs do to files: the one table behind the audit, the record and the freeze.

A hook loads this for every command, so it imports only what `json` already has.
"""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Literal

    # edit: in place. move: the file goes to another name. maybe: a script names it, and may only read it.
    # log: it takes a command's errors.
    How = Literal["replace", "append", "edit", "delete", "move", "touch", "maybe", "log"]


class Write:
    """What a command does to one file, whose path is as it was written."""

    def __init__(
        self, path: str, how: How = "replace", *, text: str | None = None, source: str = "", script: str = ""
    ) -> None:
        self.path, self.how = path, how
        self.text = text  # what is written, where that is known
        self.source = source  # of a copy or a move; if `path` is a folder, the file goes into it
        self.script = script  # of an edit by sed or its like, if it has just one


class Arguments:
    """A command line, split as `getopt` would."""

    def __init__(self, words: Sequence[str], valued: str) -> None:
        """`valued` names the options that take a value. After a `?`, the value can only be attached.

        A `+` among them ends the options at the first operand.
        """
        self.options: list[tuple[str, str]] = []
        self.operands: list[str] = []
        names, rest = valued.split(), iter(words)
        for word in rest:
            if word == "--":
                self.operands += rest
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                name = next((full for full in names if full.rstrip("?").startswith(name)), name)
                self.options.append(
                    (name.rstrip("?"), next(rest, "") if _takes(name, names, equals) else value)
                )
            elif word.startswith("-") and word != "-":
                self._short(word, names, rest)
            elif word:
                self.operands += [word, *rest] if "+" in names else [word]

    def _short(self, word: str, names: list[str], rest: Iterator[str]) -> None:
        for end, letter in enumerate(word[1:], 2):
            name = f"-{letter}"
            if name in names or f"{name}?" in names:
                self.options.append((name, next(rest, "") if _takes(name, names, word[end:]) else word[end:]))
                return
            self.options.append((name, ""))

    def values(self, *names: str) -> list[str]:
        return [value for name, value in self.options if name in names]

    def script(self, *options: str) -> tuple[list[str], list[str]]:
        """The scripts and the files of a program like sed, whose script is an option or its first operand."""
        operands = [word for word in self.operands if word != ".bak"]  # BSD's sed takes the suffix apart
        if self.values(*options, "-f", "--file"):
            return self.values(*options), operands
        return operands[:1], operands[1:]


def _takes(name: str, names: list[str], attached: str) -> bool:
    return name in names and not name.endswith("?") and not attached


def _outputs(*options: str) -> Callable[[Arguments], list[Write]]:
    return lambda given: [Write(path) for path in given.values(*options)]


def _each(how: How, *, unless: Sequence[str] = ()) -> Callable[[Arguments], list[Write]]:
    return lambda given: [] if given.values(*unless) else [Write(path, how) for path in given.operands]


def _second(given: Arguments) -> list[Write]:
    return [Write(path) for path in given.operands[1:2]]


def _tee(given: Arguments) -> list[Write]:
    return _each("append" if given.values("-a", "--append") else "replace")(given)


def _copy(given: Arguments) -> list[Write]:
    folders = [f"{folder.rstrip('/')}/" for folder in given.values("-t", "--target-directory")]
    words = [*given.operands, *folders]
    return [Write(words[-1], source=source) for source in words[:-1]]


def _rsync(given: Arguments) -> list[Write]:
    return (
        []
        if given.values("-n", "--dry-run")
        else [Write(given.operands[-1], source=source) for source in given.operands[:-1]]
    )


def _move(given: Arguments) -> list[Write]:
    copies = _copy(given)
    return [*(Write(copy.source, "move") for copy in copies), *copies]


def _in_place(given: Arguments) -> list[Write]:
    if not given.values("-i", "--in-place", "--inplace"):
        return []
    scripts, files = given.script("-e", "--expression")
    return [Write(path, "edit", script=scripts[0] if len(scripts) == 1 else "") for path in files or [""]]


_SED_PATTERN = r"/(?>[^/\\\n]|\\.)*+/"
_SED_ADDRESS = rf"(?:^|[;{{\n])(?>[\s\d$,!~+]|{_SED_PATTERN})*+"
_SED_SUBSTITUTION = r"s(?P<d>[^\w\s\\])(?:(?>(?!(?P=d))[^\\\n]|\\.)*+(?P=d)){2}[gpiImM\d]*"


def _sed_commands(given: Arguments, letters: str) -> list[str]:
    """The arguments of the commands or flags with one of these letters."""
    pattern = rf"{_SED_ADDRESS}(?:{_SED_SUBSTITUTION})?(?:[{letters}](?![^ /\n]) *(?P<rest>[^\n]*))?"
    scripts = [
        script[:2000] for script in given.script("-e", "--expression")[0] if set(letters) & set(script)
    ]
    commands = (found["rest"] for script in scripts for found in re.finditer(pattern, script))
    return [rest for rest in commands if rest is not None]


def _sed(given: Arguments) -> list[Write]:
    return [*_in_place(given), *map(Write, _sed_commands(given, "wW"))]


_AWK_REDIRECT = r"""\bprintf?\b(?>"(?>[^"\\]|\\.)*+"|\([^()]*+\)|[^;{}\n">|])*+(>>?|\|)\s*("[^"]*"|\w*)"""


def _awk_redirects(given: Arguments) -> list[tuple[str, str]]:
    scripts = [script[:2000] for script in given.script("-e", "--source")[0] if set(">|") & set(script)]
    return [found for script in scripts for found in re.findall(_AWK_REDIRECT, script)]


def _awk(given: Arguments) -> list[Write]:
    files = [word for word in given.script("-e", "--source")[1] if not re.match(r"\w+=", word)]
    is_in_place = any(value.startswith("inplace") for value in given.values("-i", "--include"))
    found = [Write(path, "edit") for path in files if is_in_place]
    known = {name: [value] for name, _, value in (each.partition("=") for each in given.values("-v"))}
    for operator, target in _awk_redirects(given):
        paths = [target[1:-1]] if target.startswith('"') else (known | {"FILENAME": files}).get(target, [])
        found += [
            Write(path, "append" if operator == ">>" else "replace") for path in paths if operator != "|"
        ]
    return found


def _dd(given: Arguments) -> list[Write]:
    return [Write(word[3:]) for word in given.operands if word.startswith("of=")]


def _patch(given: Arguments) -> list[Write]:
    named = given.values("-o", "--output") or given.operands[:1]
    return [] if given.values("--dry-run") else [Write(path, "edit") for path in named]


def _sd(given: Arguments) -> list[Write]:
    return [] if given.values("-p", "--preview") else [Write(path, "edit") for path in given.operands[2:]]


_INTO = "-t --target-directory -S --suffix"
_OUTPUT = _outputs("-o", "--output")
_KEEPS = ("-c", "--stdout", "-k", "--keep", "-l", "--list", "-t", "--test")
# For each program: its options that take a value, and what it writes.
_ROWS: dict[str, tuple[str, Callable[[Arguments], list[Write]]]] = {
    "sed gsed": ("-e --expression -f --file -l -i? --in-place?", _sed),
    "perl ruby": ("+ -e -i? -I? -M? -m? -F? -r? -x?", _in_place),
    "yq": ("", _in_place),
    "awk gawk mawk nawk": ("-F -v -f --file -e --source -i --include", _awk),
    "rm unlink trash": ("", _each("delete")),
    "gzip bzip2 xz": ("-S -T", _each("delete", unless=_KEEPS)),
    "touch": ("-d -r -t", _each("touch")),
    "truncate shred": ("-s --size -r --reference -n", _each("replace")),
    "ed ex vi vim nvim": ("-c --cmd -S -u -p?", _each("edit", unless=("-R",))),
    "sd": ("-f --flags -n", _sd),
    "patch": ("-p --strip -i --input -o --output -d -F -r -z -B -V", _patch),
    "tee sponge": ("", _tee),
    "cp ln": (_INTO, _copy),
    "install": (f"{_INTO} -m --mode -o --owner -g --group", _copy),
    "rsync": ("-e -f --exclude --include --filter", _rsync),
    "mv": (_INTO, _move),
    "dd": ("", _dd),
    "uniq": ("-f -s -w --skip-fields --skip-chars --check-chars", _second),
    "xxd": ("-c -g -l -s -o -n", _second),
    "sort": ("-o --output -k -t -S -T", _OUTPUT),
    "shuf iconv": ("-o --output -f -t -n -i", _OUTPUT),
    "curl": ("-o --output -d -H -X -u -w -A -b -F", _OUTPUT),
    "wget": ("-O --output-document -o -P", _outputs("-O", "--output-document")),
    "tree less": ("-o -I -P -L", _OUTPUT),
}
INTERPRETERS = ("python", "node", "bun", "deno", "ruby", "perl", "php", "tsx")
_WRITERS = {name: row for names, row in _ROWS.items() for name in names.split()}
_FIND_OUTPUTS = ("-fprint", "-fprint0", "-fprintf", "-fls")
_GIT_READERS = (
    "status",
    "diff",
    "log",
    "show",
    "blame",
    "grep",
    "rev-parse",
    "ls-files",
    "rev-list",
    "fetch",
)

# These write nothing and run nothing, unless an option or their script says so.
_READERS = frozenset(
    """[ awk basename bat cat cd cmp column cut date df diff dirname du echo egrep fd file find grep head id jq less
    ls lsof nl printf ps pwd readlink realpath rg sed sleep sort stat tail test tr tree true type uname uniq wc
    which whoami""".split()  # noqa: SIM905
)
_DOES_MORE = {
    "find": r"-(exec|ok|delete)",
    "fd": r"-[a-zA-Z]*[xX]|--exec",
    "rg": r"--pre(=|$)",
}


def git_words(args: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    """The folder that `-C` names, and the subcommand with its arguments."""
    folder = ""
    while args and args[0].startswith("-"):
        folder = args[1] if args[0] == "-C" and args[1:] else folder
        args = args[2 if args[0] in ("-C", "-c") else 1 :]
    return folder, tuple(args)


def _git(args: Sequence[str]) -> list[Write]:
    folder, words = git_words(args)
    given = Arguments(words[1:], "--output")
    if words[:1] in (("rm",), ("mv",)):
        found = [] if given.values("--cached", "--dry-run", "-n") else written(words[0], words[1:])
    else:
        found = _outputs("--output")(given) if words[:1] and words[0] in _GIT_READERS else []
    for write in found:
        write.path = f"{folder}/{write.path}" if folder and not write.path.startswith("/") else write.path
    return found


def may_write(words: set[str]) -> bool:
    """False when `written` finds nothing in any command that is made of these words."""
    has_git_output = "git" in words and any(word.startswith("--o") for word in words)
    return has_git_output or not words.isdisjoint((*_WRITERS, *_FIND_OUTPUTS))


def written(name: str, args: Sequence[str]) -> list[Write]:
    """The files that a program's own arguments make it write. An empty path stands for unknown ones."""
    if name == "git":
        found = _git(args)
    elif name == "find":
        found = [Write(path) for option, path in zip(args, args[1:]) if option in _FIND_OUTPUTS]  # noqa: B905, RUF007
    elif name in _WRITERS:
        valued, rule = _WRITERS[name]
        found = rule(Arguments(args, valued))
    else:
        return []
    return [write for write in found if write.path != "-" and not write.path.startswith("/dev/")]


def can_be_a_reader(name: str) -> bool:
    """False when `only_reads` is false for this program, whatever its arguments."""
    return name == "git" or name in _READERS


def only_reads(name: str, args: Sequence[str]) -> bool:
    """True only when it is certain that the program neither writes a file nor starts another."""
    if name == "git":
        words = git_words(args)[1]
        is_reader = "-c" not in args[: len(args) - len(words)] and bool(words) and words[0] in _GIT_READERS
    else:
        is_reader = name in _READERS and not _may_do_more(name, args)
    return is_reader and not written(name, args)


def _may_do_more(name: str, args: Sequence[str]) -> bool:
    if name not in ("sed", "awk"):
        return name in _DOES_MORE and any(re.match(_DOES_MORE[name], word) for word in args)
    given = Arguments(args, _WRITERS[name][0])
    if given.values("-f", "--file", "-i", "--include") or any(len(word) > 2000 for word in args):
        return True
    if name == "sed":
        return bool(_sed_commands(given, "e"))
    return bool(_awk_redirects(given)) or any("system" in word or "getline" in word for word in args)
