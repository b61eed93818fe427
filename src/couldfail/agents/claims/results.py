"""Reads a test runner's own results from its output: coloured, prefixed, filtered or cut off."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from couldfail.agents.claims.facts import Outcome

RECORDED = "couldfail-run:"  # starts the line that `couldfail run` prints

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r(?=\n)")
# Of turbo, pnpm, compose, mise, Maven, a numbered listing and grep -n.
_PREFIX = re.compile(
    r"[@\w/.-]+[: ][\w:-]*test[\w:-]*: |[\w.-]+\s+\| |\[[\w:.@/-]+\] | *\d+(?:[→\t]|:(?!\d))"
)
_HINT = re.compile(r"pass|fail|test|ok\b|error|example|flaky|build |100%|succe")
_TALLY = re.compile(r"(\d+) (passed|failed|errors?|failures?|timed out)\b")
_LONGEST = 600
_SCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".astro")
_LANGUAGES = {
    ("pytest", "unittest"): (".py",),
    ("go",): (".go",),
    ("cargo", "nextest"): (".rs",),
    ("jest", "vitest", "mocha", "bun", "node"): _SCRIPT,
}


@dataclass
class PrintedResults:
    runner: str = ""
    passed: int | None = None
    failed: int | None = None
    is_red: bool = False  # by a summary
    is_green: bool = False
    is_empty: bool = False  # a summary or a message says that no test ran
    failing: list[str] = field(default_factory=list)
    status: int | None = None  # as `couldfail run` saw it

    @property
    def outcome(self) -> Outcome:
        """Passing tests may print what looks like a failure, so a summary outranks single lines."""
        if self.is_red or (self.failing and not (self.is_green and self.passed)):
            return "fail"
        return "pass" if self.is_green else "unknown"

    def add(self, runner: str, passed: int | None, failed: int | None, *, is_red: bool = False) -> None:
        self.runner = self.runner or runner
        self.passed = self.passed if passed is None else (self.passed or 0) + passed
        self.failed = self.failed if failed is None else (self.failed or 0) + failed
        self.is_red |= is_red or bool(failed)
        self.is_green |= bool(passed)
        self.is_empty |= passed == 0 and not failed


Rule = Callable[[PrintedResults, re.Match[str]], None]


def _tallies(runner: str) -> Rule:
    def rule(shown: PrintedResults, found: re.Match[str]) -> None:
        counts = {word[:4]: int(number) for number, word in _TALLY.findall(found.string)}
        is_red = bool(counts.get("erro") or counts.get("time"))
        shown.add(runner, counts.get("pass", 0), counts.get("fail", 0), is_red=is_red)

    return rule


def _of_total(runner: str) -> Rule:
    """The first number counts all tests, and the others are named."""

    def rule(shown: PrintedResults, found: re.Match[str]) -> None:
        line = found.string.lower()
        pairs = re.findall(r"([a-z]+): +(\d+)", line) or [
            pair[::-1] for pair in re.findall(r"(\d+) ([a-z]+)", line)
        ]
        failed = sum(int(n) for word, n in pairs if word.startswith(("fail", "error")))
        idle = sum(int(n) for word, n in pairs if word.startswith(("skip", "pending", "incomplete")))
        shown.add(runner, max(int(found[1]) - failed - idle, 0), failed)

    return rule


def _passed(runner: str) -> Rule:
    return lambda shown, found: shown.add(runner, int(found[1]), 0)


def _failed(runner: str) -> Rule:
    return lambda shown, found: shown.add(runner, None, int(found[1]))


def _verdict(runner: str, *, is_red: bool) -> Rule:
    def rule(shown: PrintedResults, found: re.Match[str]) -> None:
        shown.add(runner, None, None, is_red=is_red)
        shown.is_green |= not is_red

    return rule


def _failing(shown: PrintedResults, found: re.Match[str]) -> None:
    shown.failing.append(found[1].strip()[:200])


def _empty(shown: PrintedResults, found: re.Match[str]) -> None:
    shown.is_empty = True


def _errors(shown: PrintedResults, found: re.Match[str]) -> None:
    shown.is_red |= shown.runner in ("bun", "vitest")


def _unittest(shown: PrintedResults, found: re.Match[str]) -> None:
    counts = {
        name: int(number) for name, number in re.findall(r"([a-z ]+)=(\d+)", found[3].replace(", ", ","))
    }
    failed = counts.get("failures", 0) + counts.get("errors", 0)
    idle = counts.get("skipped", 0) + counts.get("expected failures", 0)
    shown.add("unittest", max(int(found[1]) - failed - idle, 0), failed, is_red=found[2] == "FAILED")


def _named(runner: str) -> Rule:
    return lambda shown, found: shown.add(runner, int(found["passed"]), int(found["failed"]))


_PYTEST = r"\d+ (?:passed|failed|errors?|skipped|deselected|xfailed|xpassed|warnings?|rerun|subtests \w+)"
_RULES: tuple[tuple[str, Rule], ...] = (
    (rf"=* ?{_PYTEST}(?:, {_PYTEST})* in [\d.]+ ?s", _tallies("pytest")),
    (r"Tests: +(?:\d+ (?:passed|failed|skipped|todo),? )+(?:\d+ total|\(\d+ assert)", _tallies("jest")),
    (r"Tests +\d+ (?:passed|failed|skipped|todo)\b.*\(\d+\)", _tallies("vitest")),
    (r"Test (?:Suites:|Files) +[1-9]\d* failed", _verdict("", is_red=True)),
    (r"test result: \w+\. \d+ passed", _tallies("cargo")),
    (r"Summary \[.*\] \d+(?:/\d+)? tests? run:", _tallies("nextest")),
    (r"(\d+) pass$", _passed("bun")),
    (r"(\d+) fail$", _failed("bun")),
    (r"(?:Errors +)?[1-9]\d* errors?$", _errors),
    (r"(\d+) passing\b", _passed("mocha")),
    (r"(\d+) failing$", _failed("mocha")),
    (r"(\d+) passed \([\d.]+m?[sm]\)$", _passed("playwright")),
    (r"(\d+) failed$", _failed("playwright")),
    (r"[#\u2139] pass +(\d+)$", _passed("node")),
    (r"[#\u2139] fail +(\d+)$", _failed("node")),
    (r"[#\u2139] cancelled +[1-9]", _verdict("node", is_red=True)),
    (r"Ran (\d+) tests? in [\d.]+s (OK|FAILED|NO TESTS RAN)(.*)", _unittest),
    (r"(?:ok|\?)\s+\S+\s.*\[no test(?:s to run| files)\]", _empty),
    (r"ok\s+\S+\s+(?:[\d.]+s|\(cached\))", _verdict("go", is_red=False)),
    (r"FAIL\s+\S+\s+(?:[\d.]+s$|\[(?:build|setup) failed\])", _verdict("go", is_red=True)),
    (r'\{.*"Action":"fail"', _verdict("go", is_red=True)),
    (r'\{.*"Action":"pass".*"Test"', _verdict("go", is_red=False)),
    (r"DONE (\d+) tests?\b", _of_total("go")),
    (r"Tests run: (\d+), Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?$", _of_total("maven")),
    (r"(\d+) tests? completed, \d+ failed", _of_total("gradle")),
    (r"(\d+) examples?, \d+ failures?", _of_total("rspec")),
    (r"(\d+) (?:runs|tests), (?:\d+ assertions, )?\d+ failures", _of_total("minitest")),
    (r"OK \((\d+) tests?, \d+ assertions?\)", _passed("phpunit")),
    (r"Tests: (\d+), Assertions: \d+", _of_total("phpunit")),
    (r"(?:Passed|Failed)! +- Failed: +(?P<failed>\d+), Passed: +(?P<passed>\d+)", _named("dotnet")),
    (r"Test summary: total: \d+[,;] failed: (?P<failed>\d+)[,;] succeeded: (?P<passed>\d+)", _named("dotnet")),
    (r"(?i:[\w ()-]*\b(?:py)?tests?\b[\w ()-]*)\.{4,}Passed$", _verdict("hook", is_red=False)),
    (r"(?i:[\w ()-]*\b(?:py)?tests?\b[\w ()-]*)\.{4,}Failed$", _verdict("hook", is_red=True)),
    (r"Failed: +\S+#test|error: test failed, to rerun|!+ Interrupted: \d+ error|Test Run Failed", _verdict("", is_red=True)),
    (r"(?:FAILED|ERROR) (\S+\.py\S*)", _failing),
    (r"(\S+\.py::\S+) (?:FAILED|ERROR)\b", _failing),
    (r"(?:FAIL|ERROR): (\w+) \([\w.]+\)", _failing),
    (r"--- FAIL: (\S+)", _failing),
    (r"test (\S+) \.\.\. FAILED", _failing),
    (r"(?:\(fail\)|✕|\u00d7(?=.*(?: > |\dms$))) (.+)", _failing),
    (r"FAIL +(\S+\.(?:test|spec)\.\w+|\[.*)", _failing),
    (r"=* ?no tests ran|No tests? (?:files |were )?(?:found|executed)|No test (?:is available|matches)", _empty),
    (r".*did not match any test files|note: Tests need|No tests to run|.*:test NO-SOURCE|Tests are skipped", _empty),
)  # fmt: skip
_ANY = re.compile(
    "|".join(f"(?P<r{n}>{re.sub(r'[(][?]P<[a-z]+>', '(', rule[0])})" for n, rule in enumerate(_RULES))
)
_PROGRESS = re.compile(r"(?:\S+ )?([.sxXFE]+) *\[ *(\d+)%\]")


def language_of(runner: str) -> tuple[str, ...]:
    """Return the suffixes of the code that a runner tests, or none if it may test anything."""
    name = runner.partition(" ")[0]
    return next((suffixes for runners, suffixes in _LANGUAGES.items() if name in runners), ())


def plain(output: str) -> str:
    return _COLOUR.sub("", output) if "\x1b" in output or "\r" in output else output


def _lines(output: str) -> Iterator[str]:
    if "Ran " in output:
        output = re.sub(r"(?m)^(.{0,80}Ran \d+ tests? in [\d.]+s)\n+(?:\S+\s+\| *\n?)*", r"\1 ", output)
    for line in output.replace("\r", "\n").split("\n"):
        if len(line) < _LONGEST and _HINT.search(line.lower()):
            prefix = _PREFIX.match(line)
            yield (line[prefix.end() :] if prefix else line).strip()


def read(output: str) -> PrintedResults:
    shown, output = PrintedResults(), plain(output)
    if recorded := re.search(rf"(?m)^{RECORDED} status=(\d+)(?: passed=(\d+) failed=(\d+))?", output):
        shown.status = int(recorded[1])
    timed: set[str] = set()  # a client may repeat a failed command's output
    for line in _lines(output):
        if line not in timed and (which := _ANY.match(line)):
            timed.update([line] if which.lastgroup == "r0" else ())
            pattern, rule = _RULES[int(str(which.lastgroup)[1:])]
            if found := re.match(pattern, line):
                rule(shown, found)
    if recorded and recorded[2]:  # it saw all of the output
        shown.passed = shown.failed = None
        shown.add("", int(recorded[2]), int(recorded[3]))
    if shown.failed and shown.passed is None and shown.runner in ("playwright", "mocha"):
        shown.passed = 0
    if not shown.is_green and not shown.is_red and "%]" in output:
        _by_progress(shown, output)
    return shown


def _by_progress(shown: PrintedResults, output: str) -> None:
    """Under -qq, pytest prints no summary. Had a test failed, its report would follow the last dots."""
    marks = [found for line in output.splitlines() if (found := _PROGRESS.fullmatch(line.strip()[:_LONGEST]))]
    if any(set(found[1]) & {"F", "E"} for found in marks):
        shown.add("pytest", None, None, is_red=True)
    elif marks and marks[-1][2] == "100" and "." in marks[-1][1] and not shown.failing:
        shown.runner, shown.is_green = "pytest", True
