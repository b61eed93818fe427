"""Which files a simple command writes."""

import posixpath
import re
from collections.abc import Iterator

from couldfail.agents.claims import effects
from couldfail.agents.claims.effects import Arguments, Write
from couldfail.agents.claims.facts import FileEdit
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
_WRITES_NOTHING = frozenset({"--abort", "--check", "--cached", "--staged", "--dry-run", "-n"})
_SCRIPT_WRITES = re.compile(
    r"""write_text|write_bytes|writeFile|Bun\.write|File\.write|file_put_contents|inplace ?= ?True"""
    r"""|open\([^()]*(\([^()]*\))?[^()]*, *(mode=)?["'][wa]|\.open\(["'][wa]|os\.(remove|unlink|rename)|\.unlink\("""
)
_PATH = re.compile(r"""["']((?:[\w@~.$-]*/)*[\w@.\[\]-]+\.[a-z]{1,6})["']""")
_SUBSTITUTION = re.compile(r"[\d,$]*s(\W)((?:(?!\1)[^\\]|\\.)*)\1((?:(?!\1)[^\\]|\\.)*)\1\w*")
_PATCHED = re.compile(r"(?m)^--- .*\n\+\+\+ (?:b/)?([^\t\n]+)")
_REDIRECT = re.compile(r"(\d*|&)(>>|>\||>&|>)")


def _program(command: shell.Command) -> tuple[str, tuple[str, ...]]:
    argv = shell.unwrap(command.argv)
    return (shell.program(argv[0]), argv[1:]) if argv else ("", ())


def named_by(command: shell.Command) -> list[Write]:
    """The files that a command names and writes: by a redirection, an argument, a patch or an inline script."""
    name, args = _program(command)
    body = next((redirect.body for redirect in command.redirects if redirect.body), None)
    own = effects.written(name, args)
    for write in own if name in ("tee", "sponge") else ():
        write.text = body
    printed = body if name == "cat" else " ".join(args) if name == "echo" else None
    return [*_redirected(command, printed), *(own or _in_text(name, args, body))]


def _redirected(command: shell.Command, printed: str | None) -> Iterator[Write]:
    for redirect in command.redirects:
        found = _REDIRECT.fullmatch(redirect.operator)
        if not found or (found[2] == ">&" and re.fullmatch(r"\d*-?", redirect.target)):
            continue
        if found[1] in ("", "1", "&"):
            yield Write(redirect.target, "append" if found[2] == ">>" else "replace", text=printed)
        elif found[2] != ">>":
            yield Write(redirect.target, "log")


def _in_text(name: str, args: tuple[str, ...], body: str | None) -> list[Write]:
    """The files that a patch or an inline script names."""
    folder, words = effects.git_words(args) if name == "git" else ("", ())
    if (name == "patch" or words[:1] == ("apply",)) and _WRITES_NOTHING.isdisjoint(args):
        paths = [path for path in _PATCHED.findall(body or "") if path != "/dev/null"]
        return [Write(posixpath.join(folder, path), "edit") for path in paths]
    if name in effects.INTERPRETERS and _SCRIPT_WRITES.search(script := body or " ".join(args)):
        paths = [path for path in dict.fromkeys(_PATH.findall(script[:20_000])) if not path.startswith(".")]
        return [Write(path, "maybe" if paths[1:] else "edit") for path in paths[:20] or [""]]
    return []


def file_edits(command: shell.Command) -> Iterator[FileEdit]:
    """Paths are as written. An empty one stands for files in the command's folder."""
    name, args = _program(command)
    named = [write for write in named_by(command) if write.how != "log"]
    yield from (_edit(write, name, args) for write in named)
    if not any(write.how == "edit" for write in named):
        yield from _unnamed(name, args)


def _edit(write: Write, name: str, args: tuple[str, ...]) -> FileEdit:
    if write.source:
        is_backup = name not in ("mv", "git") and re.search(r"\.(bak|orig|backup)$|^/tmp/", write.source)
        target = write.path + write.source.rpartition("/")[2] * write.path.endswith("/")
        return FileEdit(target, "restore" if is_backup else "write")
    if found := _SUBSTITUTION.fullmatch(write.script[:2000]):
        return FileEdit(write.path, old=found[2].strip("^$"), new=found[3])
    if added := re.fullmatch(r"(?s)[\d$]+ ?[ia]\\?\s*(.*)", write.script):
        return FileEdit(write.path, old="", new=added[1])
    new = " ".join(args) if name == "printf" else write.text
    old = "" if write.how == "append" else None
    return FileEdit(write.path, old=old, new=new, is_deletion=write.how == "delete")


def _unnamed(name: str, args: tuple[str, ...]) -> Iterator[FileEdit]:
    """The edits of git, formatters, package managers and generators."""
    if name in ("pnpm", "yarn", "bun") and args and _FORMATTERS.match(" ".join(args)):
        name, args = args[0], args[1:]
    line = " ".join([name, *args])[:1000]
    if name == "git":
        yield from _git(args)
    elif _FORMATTERS.match(line):
        yield FileEdit("", "format")
    elif _DEPENDENCIES.match(line):
        yield FileEdit("package.json" if name in ("npm", "pnpm", "yarn", "bun") else "dependencies.lock")
    elif _GENERATORS.match(line + " "):
        yield FileEdit("")


def _git(args: tuple[str, ...]) -> Iterator[FileEdit]:
    folder, words = effects.git_words(args)
    verb, *rest = words or ("",)
    here = f"{folder}/" if folder else ""
    if _WRITES_NOTHING.intersection(rest):
        return
    if verb == "restore" or (
        verb == "checkout" and ("--" in rest or re.search(r"\.[a-z]*$", " ".join(rest)))
    ):
        paths = Arguments(rest[rest.index("--") :] if "--" in rest else rest, "").operands
        yield from (FileEdit(posixpath.join(here, path), "restore") for path in paths)
    elif verb == "apply":
        yield FileEdit(here)
    elif verb in ("merge", "rebase", "pull", "cherry-pick", "revert", "am") or (
        verb == "reset" and "--hard" in rest
    ):
        yield FileEdit(here, "git")
