"""Starts the probe's search for counterexamples, and writes what it finds as Python."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from couldfail.change.versions import Version
from couldfail.engine.runners.counterexamples import Found, TestDraft
from couldfail.engine.runners.python import suggested_tests
from couldfail.engine.runners.python.shadow import PROBE
from couldfail.languages.python import literals
from couldfail.probe.counterexamples import programs

_SCRIPT = """\
import sys

sys.dont_write_bytecode = True
report, sys.stdout = sys.stdout, sys.stderr
{set_up}

try:
{steps}
except (Exception, SystemExit) as error:
    outcome = f"raises {{type(error).__name__}}"
print(outcome, file=report)
"""


class PythonCounterexamples:
    def command(self, plan: Path, answers: Path) -> str:
        code = f"import sys; from {PROBE}.counterexamples.searching import main; main(*sys.argv[1:])"
        return shlex.join(["python", "-c", code, str(plan), str(answers)])

    def constants(self, versions: Iterable[tuple[bytes, range]]) -> list[int | float | str]:
        return list(dict.fromkeys(each for data, lines in versions for each in literals.on(data, lines)))

    def call(self, found: Found) -> str:
        return programs.spelled("; ".join(found.lines))

    def script(self, found: Found, set_up: Sequence[str]) -> str:
        *steps, last = found.lines
        imports = [programs.import_line(*each) for each in programs.imported("".join(found.lines))]
        body = "\n".join(f"    {programs.spelled(line)}" for line in (*steps, f"outcome = repr({last})"))
        return _SCRIPT.format(set_up="\n".join([*set_up, *imports]), steps=body)

    def test(self, file: Version, draft: TestDraft, taken: set[str]) -> tuple[str, int, bytes] | None:
        return suggested_tests.write(file.data, draft, taken)
