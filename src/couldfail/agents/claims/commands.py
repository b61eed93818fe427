"""Understands one shell call: the tests that it ran, the files that it wrote, and what else it shows."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from couldfail.agents.claims import effects, quick_scan, results, scope, writes
from couldfail.agents.claims.facts import (
    Delivery,
    Evidence,
    Fact,
    FileEdit,
    OtherEvidence,
    Outcome,
    Reading,
    TestRun,
    is_narrow,
)
from couldfail.agents.clients.events import Shell
from couldfail.core import limits
from couldfail.languages import shell

# These patterns are compiled on first use, as the hook after a test run needs few of them.
_NEVER_STARTED = (
    r"(?m)command not found|: not found$|No module named '?(pytest|unittest)|[Uu]nrecognized (arguments|subcommand)"
    r"|[Mm]issing script|Script not found|No rule to make target|file or directory not found|^[Uu]sage: "
    r"|[Uu]nknown (option|command|flag)|unexpected argument|Failed to spawn|is configured to use|no test target named"
    r"|could not find `Cargo.toml`|cd: .*[Nn]o such file|cd:\d+: no such file"
    r"|Command \".*\" not found|npm (ERR!|error) enoent"
    r"|does not contain (a )?(main module|recipe)"
)
_BUILD_FAILED = (
    r"(?m)^error(\[E\d+\])?: |COMPILATION ERROR|BUILD FAIL(ED|URE)|error (CS|TS)\d+|ImportError while"
)
_ECHOED = r"(?im)^[\w =-]{0,30}?\b(?:exit|rc|status|ec)(?:[ _]?(?:code|status))?\s*[=: ]\s*(\d+)[ =-]*$"
_INERT = frozenset(
    {"", "cd", "export", "source", ".", "set", "pwd", "echo", "true", "unset", "sleep", "mkdir"}
)
_NO_EVIDENCE = frozenset(
    {"git", "jj", "gh", "rm", "mv", "cp", "tee", "touch", "chmod", "kill", "pkill", "ln", "open", "tmux"}
)
_HOOKED = ("commit", "push", "merge")
_UPKEEP = r"\S+ (install|add|remove|i|mod|sync)\b|(xargs|for|read|wait|exit|sed|awk|find|code|test|\[+) |.* --version$"
_KINDS: tuple[tuple[OtherEvidence, str], ...] = (
    ("ci", r"gh (pr checks|run (watch|view|list)|pr view .*[sS]tatusCheck)|glab ci"),
    ("request", r"(curl|wget|http|grpcurl|psql|sqlite3)\b"),
    ("browser", r"(agent-browser|playwright|chromium|qa-use)\b"),
    ("build", r"(\S+ ){1,3}?(\S+:)?(build|compile)\b|cargo (install|doc)"
    r"|go install|make$|(g?cc|g\+\+|javac|cmake) "),
    ("lint", r"\S*lint\b|biome |(ba|z)?sh -n|\S+ (run )?(check|validate)\b"),
    ("script", r"(python|node|ruby|php|tsx|deno|bash|sh|bun|java)\b(?! (add|install|remove"
    r"|pm|-?-[vV]))|(cargo|go|dotnet|npm|pnpm|docker) run"),
)  # fmt: skip


def understand(call: Shell, *, reads_logs: bool = True) -> list[Fact]:
    """Return what a call did, in order. Paths are absolute where the call's folder is known."""
    if quick_scan.only_reads(call.command):
        return list(_reading(call)) if reads_logs else []
    return _Call(call).facts()


def tests_first(command: str) -> bool:
    """Whether nothing that could write a file comes before the command's last test run."""
    could_write = False
    is_first = True
    for each in _parsed(command).commands:
        argv = shell.unwrap(each.argv)
        if _Call.test_tool(argv):
            is_first = not could_write
        elif not each.inner:
            is_idle = not argv or shell.program(argv[0]) in _INERT or quick_scan.only_reads(each.text)
            could_write |= not is_idle or any(writes.file_edits(each))
    return is_first


def other_programs(command: str) -> Iterator[str]:
    """Yield the start of each simple command that may check something, and is no known test runner."""
    for each in () if quick_scan.only_reads(command) else _parsed(command).commands:
        argv = shell.unwrap(each.argv)
        if not argv or each.inner or _Call.test_tool(argv) or any(writes.file_edits(each)):
            continue
        line = " ".join([shell.program(argv[0]), *argv[1:]])
        if _may_run_tests(shell.program(argv[0]), "") and not re.match(_UPKEEP, line):
            tool = shell.recognise(argv)
            words = [word for word in argv[1:4] if not re.search(r"\s|^-|\.\w+$", word)]
            yield tool.name if tool else " ".join([shell.program(argv[0]), *words])


def may_run_hooks(command: str) -> bool:
    return any(_git_verb(shell.unwrap(each.argv)).startswith(_HOOKED) for each in _parsed(command).commands)


def ends_with_a_rerun(command: str) -> bool:
    """Whether a command starts tests several times, and the last start takes in all the earlier ones."""
    starts, folder = [], 0
    for each in _parsed(command).commands:
        argv = shell.unwrap(each.argv)
        folder += argv[:1] in (("cd",), ("pushd",), ("popd",))
        if tool := _Call.test_tool(argv):
            starts.append(((folder, tool.name, each.env), scope.read(each, tool)))
    if len(starts) < 2:
        return False
    setting, last = starts.pop()
    return all(other == setting and scope.takes_in(last, earlier) for other, earlier in starts)


def _said_once(call: Shell) -> str:
    """A client may repeat all of a failed command's output, which would double its counts."""
    output = call.output.strip()
    first, second = output[: len(output) // 2].strip(), output[len(output) // 2 :].strip()
    return first if call.exit_code and first == second else call.output


@lru_cache(maxsize=1)
def _parsed(command: str) -> shell.Script:
    return shell.parse(command[: limits.COMMAND_CHARACTERS])


def _reading(call: Shell) -> Iterator[Fact]:
    logs = tuple(word.rpartition("/")[2] for word in re.findall(r"[\w/.$-]+", call.command[:2000]))
    if (shown := results.read(call.output)).outcome != "unknown":
        yield Reading(logs, TestRun(shown.runner, shown.outcome, shown.passed, shown.failed, shown.failing))


def _joined(folder: str, path: str) -> str:
    if home := re.match(r"/(Users|home)/[^/]+", folder):
        path = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: home[0], path)
    if path.startswith(("~", "$")):
        return "/tmp/_" if re.match(r"(?i)\$[{(]?(\w*te?mp|mktemp)", path) else path
    return posixpath.normpath(posixpath.join(folder, path)) if folder or path else ""


def _is_code(path: str) -> bool:
    from couldfail.agents.claims import changes  # slow to load, and the hook after a test run seldom needs it

    return changes.kind_of(path) is not None


def _git_verb(argv: tuple[str, ...]) -> str:
    """Return the first two words of a git or jj subcommand, or nothing for another program."""
    is_git = argv and shell.program(argv[0]) in ("git", "jj")
    return " ".join(effects.git_words(argv[1:])[1][:2]) if is_git else ""


def _may_run_tests(name: str, verb: str) -> bool:
    """Whether a program that is no known test runner could start one, as a git hook or a script can."""
    if name in _INERT or quick_scan.only_reads(name) or name in ("gh", "glab", "curl", "tmux"):
        return False
    return name not in _NO_EVIDENCE or verb.startswith(_HOOKED)


def _other_evidence(command: shell.Command, argv: tuple[str, ...], line: str) -> OtherEvidence | None:
    """Return the kind of check, other than tests, that a command is."""
    if (tool := shell.recognise(argv)) and not line.startswith("cargo check"):
        return "build" if tool.kind == "type" else "lint"
    if "--help" in argv or "--version" in argv:
        return None
    if shell.program(argv[0]) not in ("curl", "wget") and any(writes.file_edits(command)):
        return None
    kind = next((kind for kind, pattern in _KINDS if re.match(pattern, line)), None)
    return kind or ("script" if "/" in argv[0] else None)


class _Call:
    """Walks through the simple commands of one shell call. All its test commands count as one run."""

    def __init__(self, call: Shell) -> None:
        self.call = call
        self.script = _parsed(call.command)
        self.tests: list[tuple[shell.Command, shell.Tool]] = []
        self.others: list[shell.Command] = []  # that could decide the status
        self.folder = call.cwd
        self.is_declared = False  # a test run, by `couldfail run`
        self.found: list[Fact] = []  # all but the run
        self.run = TestRun("", "unknown")
        self.run_index: int | None = None  # where the run belongs among `found`
        self.may_test = False  # another command could have run tests
        self.temporary: set[str] = set()  # variables that hold a temporary path

    def _path(self, written: str) -> str:
        variable = re.match(r"\$\{?(\w+)", written)
        return "/tmp/_" if variable and variable[1] in self.temporary else _joined(self.folder, written)

    def facts(self) -> list[Fact]:
        is_stashed = False
        for command in self.script.commands:
            argv = shell.unwrap(command.argv)
            name, verb = shell.program(argv[0]) if argv else "", _git_verb(argv)
            for variable, value in command.env.items():
                if "$" in value and self._path(value).startswith(("/tmp/", "/private/tmp/")):
                    self.temporary.add(variable)
                else:
                    self.temporary.discard(variable)
            if name in ("cd", "pushd") and argv[1:]:
                self.folder = self._path(argv[-1])
            if verb.startswith("stash"):
                is_stashed = not verb.endswith(("pop", "apply", "list", "show", "drop"))
            if tool := self.test_tool(argv):
                self._see_tests(command, tool)
                self.run.on_other_code |= is_stashed
            else:
                self._see_other(command, argv, name, verb)
        if self.call.state == "refused":
            return [replace(self.run, started=False)] if self.tests else []
        if self.tests or self.may_test:
            self._add_run(results.read(_said_once(self.call)))
        return self.found

    def _see_tests(self, command: shell.Command, tool: shell.Tool) -> None:
        self.tests.append((command, tool))
        self.run.folder, self.run_index = self.folder, len(self.found)
        logs = (r.target for r in command.redirects if ">" in r.operator and r.target[:1] not in "12")
        self.run.log = next(logs, self.run.log)

    def _see_other(self, command: shell.Command, argv: tuple[str, ...], name: str, verb: str) -> None:
        run = self.run
        for edit in writes.file_edits(command):
            is_folder = edit.path[-1:] in ("", "/")
            self.found.append(replace(edit, path=self._path(edit.path) + "/" * is_folder))
            run.on_other_code |= bool(self.tests) and edit.kind == "restore"
        if name == "tee" and self.tests:
            run.log = argv[-1]
        if name not in _INERT and not command.inner:
            self.others.append(command)
        self.found += self._delivery_or_evidence(command, argv, verb)
        if _may_run_tests(name, verb):
            self.may_test, run.folder = True, run.folder or self.folder
            if self.run_index is None and verb:  # a git hook's tests run before the commit or the push
                self.run_index = len(self.found) - verb.startswith(("commit", "push"))

    def _add_run(self, shown: results.PrintedResults) -> None:
        self.is_declared = shown.status is not None and "couldfail" in self.call.command
        shows_tests = shown.runner and shown.outcome != "unknown" and not self._is_stray_line(shown)
        if not (self.tests or self.is_declared or shows_tests):
            return
        self._fill_in(self.run, results.PrintedResults() if self._is_of_another_runner(shown) else shown)
        if self.run.outcome != "unknown" or not self._is_only_named_like_tests():
            self.found.insert(len(self.found) if self.run_index is None else self.run_index, self.run)
        else:
            self.found.append(Evidence("lint", "pass" if self.call.exit_code == 0 else "unknown"))

    @staticmethod
    def test_tool(argv: tuple[str, ...]) -> shell.Tool | None:
        for start in range(min(len(argv), 12)):  # a prefix that we do not know, such as `docker exec web`
            is_inner = start and (
                argv[start - 1] == "--" or shell.program(argv[0]) in ("docker", "podman", "rtk")
            )
            tool = (shell.recognise if is_inner or not start else lambda _: None)(argv[start:])
            if (
                tool
                and tool.kind == "test"
                and not {"--list", "-h", "list", "--dry-run", "-DskipTests"} & set(argv)
            ):
                return tool
        return None

    def _is_of_another_runner(self, shown: results.PrintedResults) -> bool:
        """Whether a green summary is one that the runner cannot have written, so that a test only printed it."""
        own = {results.language_of(tool.name) if shell.tool(each.argv) else () for each, tool in self.tests}
        printed = results.language_of(shown.runner)
        is_known = bool(printed and own and all(own)) and not self.may_test
        return is_known and shown.outcome == "pass" and printed not in own

    def _is_stray_line(self, shown: results.PrintedResults) -> bool:
        """One weak line in a script's output is no test run."""
        return shown.runner == "playwright" and not shown.passed

    def _is_only_named_like_tests(self) -> bool:
        """`make check` and `./test-setup.sh` may do anything."""
        return not self.is_declared and all(
            shell.tool(command.argv) is None
            and not re.search(r"test|verify|spec|tox|nox", f"{tool.name} {tool.args[:1]}")
            for command, tool in self.tests
        )

    def _status(self, shown: results.PrintedResults) -> int | None:
        """Return the exit status of the tests themselves, where it can be told."""
        call, (last, _) = self.call, self.tests[-1]
        if shown.status is not None:
            return shown.status
        fates = [self.script.fate(command).outcome for command, _ in self.tests]
        following = self.script.commands[self.script.commands.index(last) + 1 :]
        echo = next((c for c in following if c.argv[:1] == ("echo",) or not c.argv), None)
        is_echoed = echo and (
            "PIPESTATUS" in echo.text.upper() or ("$?" in echo.text and echo is following[0])
        )
        if (
            is_echoed
            and len(self.tests) == 1
            and (echoed := re.findall(_ECHOED, call.output[:200] + "\n" + call.output[-2000:]))
        ):
            return int(echoed[0])
        if call.exit_code == 0:
            return 0 if set(fates) == {"reaches"} else None
        deciding = [c for c in self.others if self.script.fate(c).outcome != "masked"]
        return call.exit_code if not deciding and fates[-1] == "reaches" else None

    def _fill_in(self, run: TestRun, shown: results.PrintedResults) -> None:
        """Complete the run from the output and the exit status."""
        call = self.call
        run.runner = shown.runner or (self.tests[0][1].name if self.tests else "")
        run.outcome, run.passed, run.failed = shown.outcome, shown.passed, shown.failed
        run.failing = list(dict.fromkeys(shown.failing))[:20] if run.outcome == "fail" else []
        self._set_scope(run)
        status = self._status(shown) if self.tests else shown.status
        if run.outcome == "unknown":
            self._decide_by_status(run, shown, status)
        else:
            self._correct_by_status(run, shown, status)
        run.is_partial = self._may_lack_summaries(run)
        run.is_pending = run.outcome == "unknown" and run.started
        run.is_masked = run.outcome == "fail" and call.exit_code == 0
        run.log = self._log_path(run).rpartition("/")[2]

    def _set_scope(self, run: TestRun) -> None:
        scopes = [scope.read(command, tool) for command, tool in self.tests]
        widest = [each for each in scopes if not is_narrow(each.selection)][:1] or scopes
        run.selection = tuple(word for each in widest for word in each.selection)
        run.excluded = tuple(word for each in widest for word in each.excluded)
        run.is_scope_known = len(scopes) == 1 and scopes[0].is_known and not self._may_mislead(run)

    def _may_mislead(self, run: TestRun) -> bool:
        """Whether the rest of the call could narrow the run, alter its results or change the code behind it."""
        command = self.tests[0][0]
        others = [each for each in self.script.commands if each is not command and not each.inner]
        later = self.found[self.run_index :]
        return (
            any(each.env or re.search(r"(?i)pass|fail|\bok\b|^export ", each.text) for each in others)
            or any(isinstance(fact, FileEdit) and _is_code(fact.path) for fact in later)
            or (
                "pipeline" in command.context and run.runner.startswith(("go", "cargo"))
            )  # a summary for each package
        )

    @property
    def _is_cut(self) -> bool:
        return "truncated" in self.call.output or "<persisted-output>" in self.call.output

    def _decide_by_status(self, run: TestRun, shown: results.PrintedResults, status: int | None) -> None:
        """For a run whose output shows no result."""
        is_usage_error = status != 0 and re.search(_NEVER_STARTED, self.call.output[:3000])
        if shown.is_empty or is_usage_error or status in (126, 127):
            run.started, run.passed, run.failed = False, None, None
        elif status == 0 and not self._is_only_named_like_tests():
            run.outcome = "pass"
        elif (status and status < 124 and not self._is_only_named_like_tests()) or self._did_not_build():
            run.outcome = "fail"

    def _correct_by_status(self, run: TestRun, shown: results.PrintedResults, status: int | None) -> None:
        """For a run whose output shows a result, which may be that of only a part."""
        if run.outcome == "fail":
            if status == 0 and not shown.is_red:
                run.outcome, run.failing = "pass", []
        elif self.call.state != "ended" or (self._is_cut and status is None and self.call.exit_code):
            run.outcome = "pass" if run.passed and run.runner != "cargo" else "unknown"
        elif status and (self._is_cut or run.runner in ("go", "cargo")):
            run.outcome = "fail"

    def _may_lack_summaries(self, run: TestRun) -> bool:
        is_direct = bool(self.tests) and all(shell.tool(command.argv) for command, _ in self.tests)
        is_filtered = any("pipeline" in command.context for command, _ in self.tests)
        return (self._is_cut or is_filtered) and (not is_direct or run.runner == "cargo")

    def _log_path(self, run: TestRun) -> str:
        """Return the file from which the agent may later read the run's output."""
        if saved := re.search(r"Full output saved to: (\S+)", self.call.output):
            return saved[1]
        return run.log or (f"{self.call.id}.output" if self.call.id else "")

    def _did_not_build(self) -> bool:
        is_compiled = any(
            tool.name.startswith(("cargo", "mvn", "gradle", "dotnet", "pytest")) for _, tool in self.tests
        )
        is_alone = all(quick_scan.only_reads(shell.program(c.argv[0])) for c in self.others if c.argv)
        return is_compiled and is_alone and bool(re.search(_BUILD_FAILED, results.plain(self.call.output)))

    def _delivery_or_evidence(
        self, command: shell.Command, argv: tuple[str, ...], verb: str
    ) -> Iterator[Fact]:
        if not argv or command.inner:
            return
        name, call = shell.program(argv[0]), self.call
        line = " ".join([name, *argv[1:]])[:300]
        outcome: Outcome = "unknown" if call.exit_code is None else "fail" if call.exit_code else "pass"
        if verb.startswith(("commit", "describe")):
            if not call.exit_code or re.search(r"(?m)^\[.+ [0-9a-f]{7,}\] ", call.output):
                yield Delivery("commit")
        elif "push" in verb.split() and not verb.startswith("stash"):
            if not call.exit_code and "failed to push" not in call.output:
                yield Delivery("push")
        elif re.match(
            r"gh (pr|issue|release) (create|merge|comment|edit|close|ready|review)", line
        ) or re.match(
            r"tag \w|branch -[dDm]|checkout|switch|worktree (add|remove)|bookmark (set|move)|squash", verb
        ):
            yield Delivery("chore")
        elif kind := _other_evidence(command, argv, line):
            yield Evidence(kind, outcome)
