"""Which files a simple command writes."""

import re
from collections.abc import Iterator
from itertools import pairwise

from couldfail.claims.facts import FileEdit
from couldfail.languages import shell

_FORMATTERS = re.compile(
    r"(black|isort|rustfmt|gofumpt|autopep8|swiftformat|(ruff|dotnet|mix|dart) format|(cargo|go|deno|terraform) fmt)\b"
    r"(?!.* (--check|--diff|-l$|--verify))"
    r"|(gofmt|goimports|prettier|biome|eslint|oxlint|ruff|stylelint|rubocop|golangci-lint|cargo clippy|clang-format)\b"
    r".* (-\w?w|--write|--fix\S*|--apply\S*|-[aAi])( |$)"
    r"|(npm|pnpm|yarn|bun|make|just|task|mise)( run)? (fmt|format|lint[:-]fix|format[:-](fix|write)|fix)( |$)"
)
_DEPENDENCIES = re.compile(
    r"(npm|pnpm|yarn|bun) (add|remove|uninstall|(i|install)( -\S+)* [@\w])(?!.* (-g|--global)\b)"
    r"|(uv|poetry|cargo|bundle|composer) (add|remove|require)|go (get|mod tidy)"
)
_GENERATORS = re.compile(
    r"go generate|python \S*manage\.py makemigrations(?!.*--(check|dry))|patch |cargo fix"
)
INTERPRETERS = ("python", "node", "bun", "deno", "ruby", "perl", "php", "tsx")
_SCRIPT_WRITES = re.compile(
    r"""write_text|write_bytes|writeFile|Bun\.write|File\.write|file_put_contents|inplace ?= ?True"""
    r"""|open\([^()]*(\([^()]*\))?[^()]*, *(mode=)?["'][wa]|\.open\(["'][wa]|os\.(remove|unlink|rename)|\.unlink\("""
)
_PATH = re.compile(r"""["']((?:[\w@~.$-]*/)*[\w@.\[\]-]+\.[a-z]{1,6})["']""")
_SUBSTITUTION = re.compile(r"[\d,$]*s(\W)((?:(?!\1)[^\\]|\\.)*)\1((?:(?!\1)[^\\]|\\.)*)\1\w*")


def _operands(args: tuple[str, ...]) -> list[str]:
    return [word for word in args if word and not word.startswith("-")]


def of(command: shell.Command) -> Iterator[FileEdit]:
    """Paths are as written. An empty one stands for files in the command's folder."""
    argv = shell.unwrap(command.argv)
    name, args = (shell.program(argv[0]), argv[1:]) if argv else ("", ())
    if name in ("pnpm", "yarn", "bun") and args and _FORMATTERS.match(" ".join(args)):
        name, args = args[0], args[1:]
    line = " ".join([name, *args])[:1000]
    body = next((redirect.body for redirect in command.redirects if redirect.body), None)
    for redirect in command.redirects:
        if redirect.operator.lstrip("1&") in (">", ">>", ">|"):
            text = body if name == "cat" else " ".join(args) if name in ("echo", "printf") else None
            yield FileEdit(redirect.target, old="" if ">>" in redirect.operator else None, new=text)
    if name in ("sed", "gsed", "perl") and any(
        re.match(r"-[a-zA-Z0]{0,3}i|--in-place", word) for word in args
    ):
        yield from _in_place(args)
    elif name in ("rm", "unlink", "trash"):
        yield from (FileEdit(path, is_deletion=True) for path in _operands(args))
    elif name in ("tee", "touch", "mv", "truncate"):
        yield from (FileEdit(path, new=body) for path in _operands(args))
    elif name in ("cp", "rsync", "ln", "install") and (paths := _operands(args))[1:]:
        is_backup = re.search(r"\.(bak|orig|backup)$|^/tmp/", paths[0])
        target = paths[-1] + paths[0].rpartition("/")[2] if paths[-1].endswith("/") else paths[-1]
        yield FileEdit(target, "restore" if is_backup else "write")
    elif name == "git":
        yield from _git(args)
    elif _FORMATTERS.match(line):
        yield FileEdit("", "format")
    elif _DEPENDENCIES.match(line):
        yield FileEdit("package.json" if name in ("npm", "pnpm", "yarn", "bun") else "dependencies.lock")
    elif _GENERATORS.match(line + " "):
        yield FileEdit("")
    elif name in INTERPRETERS and _SCRIPT_WRITES.search(script := body or " ".join(args)):
        paths = [path for path in dict.fromkeys(_PATH.findall(script[:20_000])) if not path.startswith(".")]
        yield from (FileEdit(path) for path in paths[:20] or [""])


def _in_place(args: tuple[str, ...]) -> Iterator[FileEdit]:
    scripts = [word for before, word in pairwise(args) if re.fullmatch(r"-\w*e", before)]
    operands = [word for word in _operands(args) if word not in scripts and word != ".bak"]
    scripts = scripts or [operands.pop(0)] if scripts or operands else []
    found = _SUBSTITUTION.fullmatch(scripts[0][:2000]) if len(scripts) == 1 else None
    added = re.fullmatch(r"(?s)[\d$]+ ?[ia]\\?\s*(.*)", scripts[0]) if len(scripts) == 1 else None
    old, new = (found[2].strip("^$"), found[3]) if found else ("", added[1]) if added else (None, None)
    yield from (FileEdit(path, old=old, new=new) for path in operands or [""])


def git_words(args: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    """The folder that `-C` names, and the subcommand with its arguments."""
    folder = ""
    while args and args[0].startswith("-"):
        folder = args[1] if args[0] == "-C" and args[1:] else folder
        args = args[2 if args[0] in ("-C", "-c") else 1 :]
    return folder, args


def _git(args: tuple[str, ...]) -> Iterator[FileEdit]:
    folder, (verb, *rest) = (found := git_words(args))[0], found[1] or ("",)
    paths = [
        f"{folder}/{path}" if folder and not path.startswith("/") else path for path in _operands(tuple(rest))
    ]
    here = f"{folder}/" if folder else ""
    if {"--abort", "--check", "--cached", "--staged", "--dry-run", "-n"}.intersection(rest):
        return
    if verb in ("rm", "mv"):
        yield from (FileEdit(path, is_deletion=verb == "rm") for path in paths)
    elif verb == "restore" or (
        verb == "checkout" and ("--" in rest or re.search(r"\.[a-z]*$", " ".join(rest)))
    ):
        yield from (
            FileEdit(path, "restore")
            for path in paths[-max(len(rest) - rest.index("--") - 1, 1) if "--" in rest else 0 :]
        )
    elif verb == "apply":
        yield FileEdit(here)
    elif verb in ("merge", "rebase", "pull", "cherry-pick", "revert", "am") or (
        verb == "reset" and "--hard" in rest
    ):
        yield FileEdit(here, "git")
