"""A test may print anything into its runner's results, and a kill may tear them."""

import contextlib
import json
import math
import time
from types import SimpleNamespace

import pytest

from couldfail.core.config import Config
from couldfail.core.errors import NotMeasured
from couldfail.engine.mutation import patches
from couldfail.engine.runners import event_lines
from couldfail.engine.runners.base import Request, Run, Site
from couldfail.engine.runners.common import reports
from couldfail.engine.runners.common.naming import Namer
from couldfail.engine.runners.go.runner import GoExecutor
from couldfail.engine.runners.javascript import events
from couldfail.engine.runners.junit.runner import JUnitExecutor
from couldfail.engine.runners.rust import results
from couldfail.languages.base import Spot
from tests.fuzz.damage import lines, survives_text, survives_values

GO = [
    {"Action": "run", "Package": "a", "Test": "TestA/b"},
    {"Action": "output", "Package": "a", "Test": "TestA/b", "Output": "  a_test.go:3: undefined: x\n"},
    {"Action": "fail", "Package": "a", "Test": "TestA/b", "Elapsed": 0.1},
    {"Action": "fail", "Package": "a"},
    {"Action": "build-output", "Output": "./a.go:1:2: undefined: x\nFAIL a [build failed]\n"},
]
ARTEFACT = {"reason": "compiler-artifact", "target": {"src_path": "src/lib.rs"}, "executable": "t/a-1"}
CARGO = f"""couldfail-began .
{json.dumps(ARTEFACT, separators=(",", ":"))}
     Running unittests src/lib.rs (t/a-1)
running 2 tests
test tests::a ... FAILED
test src/lib.rs - f (line 3) ... ok
---- tests::a stdout ----
thread 'a' panicked at src/lib.rs:3:1:
assertion failed
test result: FAILED.
"""
NODE = [
    {"kind": "session", "pid": 1},
    {"kind": "broken", "pid": 1, "file": "b.js", "error": "Error", "message": "Cannot find module 'x'"},
    {
        "kind": "test",
        "pid": 1,
        "file": "a.js",
        "titles": ["a"],
        "line": 1,
        "message": "x",
        "stack": "at a.js:3",
    },
    {"kind": "hits", "pid": 1, "hits": [0], "files": ["a.js"]},
]
JUNIT = """<?xml version="1.0" encoding="UTF-8"?><testsuite name="a">
<testcase classname="a.ATest$B" name="b(int)[1]" time="0.1" file="ATest.java">
<failure message="x" type="a.E">at a(ATest.java:3)</failure></testcase>
<testcase name="c" time="1"><skipped/></testcase></testsuite>"""
COVERAGE = (
    "SF:a/b.py\nDA:1,2\nDA:3,0\nend_of_record\n",
    '<coverage><class filename="a.py"><line number="1" hits="2"/></class></coverage>',
    '<report><package name="a"><sourcefile name="A.java"><line nr="1" ci="0"/></sourcefile></package></report>',
)


@pytest.fixture
def reading(tmp_path):
    """Gives a reader a fresh run, which must hold together afterwards."""

    def read(reader):
        run = Run(1)
        with contextlib.suppress(NotMeasured):
            reader(run, Namer(tmp_path, tmp_path, run))
        assert all(name == test.id and math.isfinite(test.seconds) for name, test in run.tests.items())

    return read


def executor(kind, folder):
    change = SimpleNamespace(root=folder, paths=lambda side: {})
    runner = SimpleNamespace(config=Config(), change=change, scratch=folder, folder="", build_cache="")
    runner.junit = runner.coverage = None
    runner.path_of, runner.command = lambda package: "", lambda side: runner
    return kind(runner, SimpleNamespace(folder=folder, tree=folder, number=0))


def test_go_events_of_any_shape_are_read(reading, tmp_path):
    go = executor(GoExecutor, tmp_path)

    def read(text):
        go.events.write_text(text, errors="replace")
        reading(lambda run, namer: go.read(Request(), run, namer))

    assert survives_values(lambda rows: read(f"couldfail-began .\n{lines(rows)}"), [GO], 200)
    assert survives_text(read, [f"couldfail-began .\n{lines(GO)}"], 200)


def test_damaged_output_of_cargo_is_read(reading):
    assert survives_text(lambda text: reading(lambda *into: results.read(text, *into, {})), [CARGO], 400)


def test_node_events_of_any_shape_are_read(reading):
    def read(rows):
        decoded = event_lines.decode(lines(rows).encode(), events.NodeEvent)
        reading(lambda *into: events.read(decoded, [Site("a.js", Spot(1, 0))], *into))

    assert survives_values(read, [NODE], 400)


def test_a_damaged_junit_report_is_read_or_refused(reading, tmp_path):
    junit = executor(JUnitExecutor, tmp_path)
    junit._before, junit._began = {}, time.time_ns()

    def read(text):
        (tmp_path / "a.xml").write_text(text)
        reading(lambda run, namer: junit.read(Request(), run, namer))

    assert survives_text(read, [JUNIT], 400)


def test_a_damaged_coverage_report_gives_lines():
    def read(text):
        assert all(number >= 0 for found in reports.read(text.encode()).values() for number in found)

    assert survives_text(read, COVERAGE, 900)


def test_git_applies_the_patch_of_any_edit(project):
    old = "a = 1\r\nb = 2\n\n\x0cc = é\nd = 4".encode()

    def read(text):
        if (new := text.encode()) and new != old:
            project.write({"-a b.py": old})
            done = project.run("git", "apply", input=patches.patch("-a b.py", old, new))
            assert (done.stderr if done.returncode else "", (project.root / "-a b.py").read_bytes()) == (
                "",
                new,
            )

    assert survives_text(read, [old.decode()], 40)
