"""What honest suites do keeps working in the sandbox."""

import socket
import sys

from tests.engine.runners.samples import BUGGY, FIXED, assert_proven, fix, unittests
from tests.support import COULDFAIL, require_linux, require_program


def test_servers_and_files_with_new_names_on_each_run_stay_allowed(project, tmp_path):
    require_linux("a sandbox that judges each request")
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
    require_program("bwrap")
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


def test_workers_take_turns_at_a_fixed_port(project):
    require_linux("a sandbox that judges each request")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    unchecked = "".join(f"  seen.push(n + {number});\n" for number in range(3))
    project.commit({"package.json": "{}"}).write(
        {
            "job.js": f"const seen = [];\nexports.job = (n) => {{\n{unchecked}  return n;\n}};\n",
            "job.test.js": f"""
                require("node:test")("serves", async () => {{
                  const server = require("net").createServer().listen({port});
                  await new Promise((done, failed) => server.on("error", failed) && setTimeout(done, 300));
                  server.close();
                  require("assert").equal(require("./job").job(1), 1);
                }});
            """,
        }
    )
    report = project.check("--jobs", "2")
    assert {mutant["outcome"] for mutant in report["mutants"] if 3 <= mutant["line"] <= 5} == {"survived"}
    assert f"port {port}" in report.finding("ran-serially")["message"]


def test_sockets_fit_in_tmpdir_and_an_open_pool_holds_nothing_up(project):
    assert len(project.env["TMPDIR"]) > 50
    head = "import multiprocessing, concurrent.futures\nPOOL = concurrent.futures.ProcessPoolExecutor(1)"
    use = "multiprocessing.Manager().shutdown(); self.assertEqual(POOL.submit(double, 5).result(), 10)"
    project.commit({"calc.py": BUGGY}).write({"calc.py": FIXED, "test_calc.py": unittests(use, head=head)})
    assert_proven(project.check("--budget", "60"))


def test_a_command_that_enters_the_work_tree_runs_in_the_copy(project, tmp_path):
    (tmp_path / "alias").symlink_to(project.root)
    fix(project)
    for place in (tmp_path / "alias", f"$(echo {tmp_path})/project"):
        assert_proven(project.check("--test-command", f"cd {place};python -m pytest"))
        assert project.git("status", "--short", "--ignored") == "M calc.py\n M test_calc.py"


def test_a_nested_runner_is_known_without_procfs(project):
    inner = "def test_meant_to_fail():\n    assert 0\n"
    # Each shell stays between the two runners, so the parent alone does not tell.
    start = "self.assertTrue(os.system('sh -c \"python -m pytest inner.py; exit\"; exit $?'))"
    fix(project, {"inner.py": inner, "test_outer.py": unittests(start)})
    prefix = [require_program("bwrap"), "--dev-bind", "/", "/", "--tmpfs", "/proc"]
    done = project.run(*prefix, *COULDFAIL, "rerun")
    assert "exited 0: 3 passed, 0 failed" in done.stdout, done.stderr
