import socket
import sys

import pytest

from couldfail import sandbox
from tests.support import require

GUARDED = """
    import ctypes, os, shutil, socket, subprocess

    def finish(is_live):
        if is_live:
            {effect}
        return "done"
"""
TEST = "from job import finish\n\ndef test_finish():\n    assert finish(False) == 'done'\n"
EFFECTS = {
    "rmtree": 'shutil.rmtree(os.environ["DATA"])',
    "rm": 'subprocess.run("rm -r $DATA", shell=True)',
    "connect": 'socket.create_connection(("127.0.0.1", int(os.environ["PORT"])))',
}


@pytest.fixture
def outside(project, tmp_path):
    """A folder and a server that no mutant may touch."""
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "file").touch()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        project.env |= {"DATA": str(tmp_path / "data"), "PORT": str(listener.getsockname()[1])}
        yield
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (tmp_path / "data" / "file").exists()


@pytest.mark.parametrize("has_sandbox", [True, False])
@pytest.mark.parametrize("effect", EFFECTS)
def test_a_mutant_cannot_do_what_the_tests_never_do(project, outside, tmp_path, effect, has_sandbox):
    if not has_sandbox:
        project.write({"../bin/bwrap": "#!/bin/sh\nexit 1\n"}).env["PATH"] = (
            f"{tmp_path}/bin:{project.env['PATH']}"
        )
    project.commit().write({"job.py": GUARDED.format(effect=EFFECTS[effect]), "test_job.py": TEST})
    report = project.check()
    (blocked,) = [mutant for mutant in report["mutants"] if mutant["blocked"]]
    assert (blocked["outcome"], blocked["line"]) == ("not_run", 4)
    assert blocked["blocked"] in report.finding("mutant-blocked")["witness"]
    if has_sandbox and effect == "rmtree":
        assert (
            "does not let mutated code write" in project.couldfail("rerun", "--mutant", blocked["id"]).stdout
        )


def test_the_sandbox_stops_what_python_cannot_see(project, outside):
    require(sandbox.available(), "a sandbox")
    effect = 'ctypes.CDLL(None).unlink(os.environb[b"DATA"] + b"/file")'
    project.commit().write({"job.py": GUARDED.format(effect=effect), "test_job.py": TEST})
    assert "survived" in {mutant["outcome"] for mutant in project.check()["mutants"] if mutant["line"] == 4}


def test_servers_and_files_with_new_names_on_each_run_stay_allowed(project, tmp_path):
    (tmp_path / "out").mkdir()
    project.env["OUT"] = str(tmp_path / "out")
    project.commit().write(
        {
            "job.py": """
            import os, socket, tempfile

            def finish():
                with socket.create_server(("127.0.0.1", 0)) as server, tempfile.NamedTemporaryFile(dir=os.environ["OUT"]):
                    socket.create_connection(server.getsockname()).close()
                return 2 + 3
        """,
            "test_job.py": "from job import finish\n\ndef test_finish():\n    assert finish() == 5\n",
        }
    )
    report = project.check()
    assert {m["outcome"] for m in report["mutants"] if m["line"] == 6} == {"killed"}
    assert "mutant-blocked" not in report.rules("note")


def test_a_container_sees_the_copy_at_its_own_path(project):
    require(sandbox.available() == "bubblewrap", "bubblewrap")
    system = " ".join(
        f"--ro-bind-try {p} {p}"
        for p in ("/usr", "/bin", "/lib", "/lib64", "/etc", sys.prefix, sys.base_prefix)
    )
    command = (
        f"env -i PATH={sys.prefix}/bin:/usr/bin bwrap {system} --unshare-pid --proc /proc --dev /dev "
        "--bind {tree} /app --bind {lab} {lab} --"
    )
    project.commit(
        {
            "couldfail.toml": f"container = {{command = '{command}', workdir = '/app'}}",
            "calc.py": "def add(a, b):\n    return a - b\n",
            "test_calc.py": "import calc\n\ndef test_place():\n"
            "    assert (calc.__file__, calc.add(2, 0)) == ('/app/calc.py', 2)\n",
        }
    )
    project.edit("calc.py", "a - b", "a + b").edit(
        "test_calc.py", "def test_place", "def test_add():\n    assert calc.add(1, 2) == 3\n\ndef test_place"
    )
    report = project.check()
    assert (report.verdict, report.check("mutants")["counts"]) == ("proven", {"killed": 2})
    project.edit("calc.py", "a + b", "a * b + 1")
    assert project.check().finding("suite-red")["path"] == "test_calc.py"
