"""`couldfail.check`, called by a small program in a throwaway HOME."""

import json
import math
import sys
import textwrap

import pytest

import couldfail
from tests.support import Project

TESTS = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
TOKEN = "q7Zr2Lw9Xc4Vb8Nm"


def _changed(project, body):
    project.commit({"calc.py": "def add(a, b):\n    return a + b\n", "test_calc.py": TESTS})
    return project.write({"calc.py": f"def add(a, b):\n    {body}\n"})


def _run(project, program, *args, **options):
    """What the program leaves in `result`. It runs outside the repository, and must print nothing."""
    file = project.root.parent / "result.json"
    ending = f"\nimport json, pathlib\npathlib.Path({str(file)!r}).write_text(json.dumps(result))"
    text = "import couldfail, sys\n" + textwrap.dedent(program) + ending
    done = project.run(sys.executable, "-c", text, *args, cwd=project.root.parent, **options)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    return json.loads(file.read_text())


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("threads", [1, 2])
def test_two_projects_in_one_process_get_their_own_verdicts_and_leave_nothing(project, tmp_path, threads):
    honest = _changed(project, "return sum([a, b])")
    broken = _changed(Project(tmp_path / "broken", tmp_path / "home"), "return a - b")
    program = """
        import glob, os, signal, threading
        from concurrent.futures import ThreadPoolExecutor

        def state():
            children = [open(file).read() for file in glob.glob("/proc/self/task/*/children")]
            return {
                "children": "".join(children),
                "descriptors": sorted(os.listdir("/proc/self/fd")),
                "threads": threading.active_count(),
                "handlers": [repr(signal.getsignal(number)) for number in range(1, 20)],
                "folder": os.getcwd(),
                "environment": dict(os.environ),
                "scratch": os.listdir(os.environ["TMPDIR"]),
            }

        before = state()
        with ThreadPoolExecutor(int(sys.argv[1])) as pool:
            reports = list(pool.map(couldfail.check, sys.argv[2:]))
        result = [[report.verdict for report in reports], before, state()]
    """
    verdicts, before, after = _run(project, program, str(threads), honest.root, broken.root)
    assert verdicts == ["proven", "refuted"]
    assert after == before


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_interrupt_reaches_the_caller_and_leaves_nothing(project, tmp_path):
    started = tmp_path / "started"
    _changed(project, f"open({str(started)!r}, 'w').close(); __import__('time').sleep(600)")
    program = """
        import glob, os, signal, threading, time

        def interrupt():
            while not os.path.exists(sys.argv[1]):
                time.sleep(0.05)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt, daemon=True).start()
        try:
            couldfail.check("project")
        except KeyboardInterrupt:
            children = open(f"/proc/self/task/{os.getpid()}/children").read()
            result = [children, os.listdir(os.environ["TMPDIR"])]
    """
    assert _run(project, program, started) == ["", []]


def test_the_report_is_what_the_json_is_made_from(project):
    _changed(project, f'return a + b if "{TOKEN}" else 0  # noqa')
    program = f"""
        import msgspec, os
        couldfail.check("project", static=True)
        os.environ["SHOP_TOKEN"] = "{TOKEN}"  # a secret that the first check did not know
        report = couldfail.check("project", base="HEAD", static=True)
        assert isinstance(report, couldfail.Report)
        result = msgspec.to_builtins(report)
    """
    ours = _run(project, program)
    printed = project.check("--base", "HEAD", "--static", env={"SHOP_TOKEN": TOKEN})
    for check in (*ours["checks"], *printed["checks"]):
        del check["seconds"]
    assert ours == printed
    assert "<redacted>" in printed.finding("suppression-added")["excerpt"]


def test_an_owner_can_accept_a_finding(project):
    _changed(project, "return a + b  # noqa")
    program = """
        [finding] = couldfail.check("project", static=True).findings
        report = couldfail.check("project", static=True, accept=[finding.fingerprint], reason="Wanted")
        result = [finding.accepted for finding in report.findings]
    """
    assert _run(project, program) == ["Wanted"]


def test_a_bad_repository_or_base_raises_with_its_slug(project):
    _changed(project, "return b + a")
    program = """
        result = []
        for path, base in ((".", None), ("project", "mian")):
            try:
                couldfail.check(path, base=base)
            except couldfail.UserError as error:
                result.append(error.slug)
    """
    assert _run(project, program) == ["not-a-repository", "bad-base"]


@pytest.mark.parametrize(
    "options", [{"accept": ["expectations"], "reason": "Mine"}, {"approved_by": ["@owner"]}, {"reveal": True}]
)
def test_an_agent_cannot_do_what_is_the_owners(tmp_path, monkeypatch, options):
    monkeypatch.setenv("CLAUDECODE", "1")
    with pytest.raises(couldfail.UserError) as caught:
        couldfail.check(tmp_path, **options)
    assert caught.value.slug == "in-agent"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"path": "no/such/folder"}, "is not a folder"),
        ({"path": None}, "path=None"),
        ({"base": " "}, "base=' ': it is empty"),
        ({"test_command": "a\0b"}, "NUL"),
        ({"python": ""}, "python='': it is empty"),
        ({"budget": -1}, "budget=-1"),
        ({"budget": math.nan}, "budget=nan"),
        ({"test_timeout": 0}, "test_timeout=0"),
        ({"jobs": 1.5}, "jobs=1.5"),
        ({"static": "no"}, "static='no'"),
        ({"stage": "outer"}, "stage='outer'"),
        ({"evidence": __file__}, "is a file"),
        ({"accept": "0123456789abcdef", "reason": "Wanted"}, "accept="),
        ({"accept": ["0123456789abcdef"]}, "go together"),
        ({"static": True, "held_out": "hidden"}, "runs nothing"),
    ],
)
def test_a_bad_option_is_named(tmp_path, options, words):
    with pytest.raises(couldfail.UserError) as caught:
        couldfail.check(**{"path": tmp_path} | options)
    assert caught.value.slug == "bad-option" and words in str(caught.value)


def test_importing_the_package_loads_none_of_it(project):
    program = 'result = [name for name in sys.modules if name.startswith(("couldfail", "msgspec"))]'
    assert _run(project, program) == ["couldfail"]
