"""Under macOS's limits a check gives what it gives on Linux, and native Windows is told to use WSL."""

import json
import os
import socket
import subprocess
import sys

import pytest

import couldfail
from couldfail import __main__
from couldfail.core import limits
from couldfail.system import llm, process, repo_paths, traits
from couldfail.system.sandbox import addresses
from tests.engine.runners.samples import BUGGY, FIXED, UNITTEST, fix, unittests
from tests.support import Report, every_command, require_program
from tests.system import macos
from tests.traces import eventually, is_running


@pytest.fixture
def stand_ins():
    require_program("bwrap")
    require_program("lsof")


@pytest.fixture
def as_on_a_mac(stand_ins, monkeypatch, tmp_path):
    for name, value in macos.traits(tmp_path / "apple").items():
        monkeypatch.setattr(traits, name, value)


def check(project, command, *args):
    done = project.run(*command, "check", "--format", "json", *args)
    assert done.stdout, done.stderr
    return Report(json.loads(done.stdout))


def results(report):
    counts = {each["id"]: (each["status"], each.get("counts")) for each in report["checks"]}
    return report.verdict, counts, [(mutant["line"], mutant["outcome"]) for mutant in report["mutants"]]


# A server with no probe in it, as redis-server would be.
SERVER = """
import socket
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], flush=True)
server.accept()
"""
AWKWARD = """
        assert os.environ["DYLD_LIBRARY_PATH"] == "/opt/my lib"
        with socket.socket(socket.AF_UNIX) as own:
            own.bind(path := tempfile.mkdtemp() + "/" + "s" * 30)
            assert len(path) < 104
        with subprocess.Popen([sys.executable, "-IS", "server.py"], stdout=subprocess.PIPE) as server:
            try:
                socket.create_connection(("127.0.0.1", int(server.stdout.readline()))).close()
            finally:
                server.kill()
        self.assertEqual(double(5), 10)
"""


def test_a_suite_with_a_server_a_socket_and_a_library_path_gets_the_same_results(project, stand_ins):
    project.env["DYLD_LIBRARY_PATH"] = "/opt/my lib"
    assert len(project.env["TMPDIR"]) > 50
    tests = unittests(AWKWARD.strip(), head="import socket, subprocess, tempfile")
    project.commit({"calc.py": BUGGY, "server.py": SERVER}).write({"calc.py": FIXED, "test_calc.py": tests})
    on_linux = project.check(*UNITTEST, "--no-cache")
    on_mac = check(project, macos.couldfail(project), *UNITTEST, "--jobs", "2")
    assert results(on_mac) == results(on_linux)
    assert (on_mac.verdict, {mutant["outcome"] for mutant in on_mac["mutants"]}) == ("proven", {"killed"})
    assert "ran-serially" not in on_mac.rules("note")


def test_results_are_cached(project, stand_ins):
    fix(project)
    command = [*macos.couldfail(project), "mutate", "calc.py", "--jobs", "2", "--format", "json", *UNITTEST]
    _, second = (Report(json.loads(project.run(*command).stdout)) for _ in range(2))
    assert {(mutant["outcome"], mutant["cached"]) for mutant in second["mutants"]} == {("killed", True)}


def test_a_runner_that_a_test_starts_with_no_environment_is_not_the_suite(project, stand_ins):
    inner = "sh -c 'env -i {sys.executable} -m unittest inner; exit'; exit $?"  # each shell stays in between
    tests = unittests(f'self.assertTrue(os.system(f"{inner}"))')
    project.commit().write({"calc.py": FIXED, "inner.py": unittests("self.fail()"), "test_calc.py": tests})
    done = project.run(*macos.couldfail(project), "rerun", *UNITTEST)
    assert "exited 0: 1 passed, 0 failed" in done.stdout, done.stdout + done.stderr


def test_neither_a_fixed_port_nor_a_refusal_kills_a_mutant(project, stand_ins):
    require_program("node")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    refused = "fs.linkSync('.', 'link')"  # EPERM, which is how Seatbelt refuses
    project.commit({"package.json": "{}"}).write(
        {
            "job.js": f"""
                const fs = require("fs"), seen = [];
                exports.job = (n) => {{
                  seen.push(n);
                  if (n < 0) {refused};
                  return n;
                }};
            """,
            "job.test.js": f"""
                require("node:test")("serves", async () => {{
                  const server = require("net").createServer().listen({port});
                  await new Promise((done, failed) => server.on("error", failed) && setTimeout(done, 200));
                  server.close();
                  require("assert").equal(require("./job").job(1), 1);
                }});
            """,
        }
    )
    done = project.run(*macos.couldfail(project), "mutate", "job.js", "--jobs", "2", "--format", "json")
    report = Report(json.loads(done.stdout))
    assert {mutant["outcome"] for mutant in report["mutants"] if mutant["line"] == 3} == {"survived"}
    outcomes = {mutant["outcome"] for mutant in report["mutants"] if mutant["line"] == 4}
    assert "not_run" in outcomes and "killed" not in outcomes
    assert "EPERM" in report.finding("not-measured")["message"]


def start(script, folder):
    with (folder / "log").open("wb") as log:
        return process.Child([sys.executable, "-Sc", script], cwd=folder, env=os.environ, output=log)


def test_a_child_in_a_session_of_its_own_ends_with_its_command(as_on_a_mac, tmp_path):
    script = "import os, time\nif not os.fork(): os.setsid(); print(os.getpid(), flush=True)\ntime.sleep(60)"
    child = start(script, tmp_path)
    try:
        pid = int(eventually((tmp_path / "log").read_text) and (tmp_path / "log").read_text())
    finally:
        child.stop()
    assert eventually(lambda: not is_running(pid))


@pytest.mark.parametrize("is_captured", [True, False])
def test_captured_output_is_bounded_and_a_named_file_is_not(as_on_a_mac, tmp_path, monkeypatch, is_captured):
    monkeypatch.setattr(process, "LOOK_SECONDS", 0.1)
    script = f"""if True:
        import os, time
        os.dup2(os.open("out", os.O_WRONLY | os.O_CREAT), 1)
        {is_captured} and os.unlink("out")
        os.ftruncate(1, {limits.PRINTED_BYTES + 1})
        time.sleep({30 if is_captured else 0.5})
    """
    child = start(script, tmp_path)
    child.wait(60)
    child.stop()
    assert child.is_flooding == is_captured


def test_a_port_in_use_is_read_from_netstat(as_on_a_mac):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert f"localhost:{listener.getsockname()[1]}" in addresses.services()


def test_a_models_command_keeps_its_library_path(monkeypatch):
    monkeypatch.setenv("DYLD_LIBRARY_PATH", "/opt/my lib")
    run = process.run
    monkeypatch.setattr(process, "run", lambda argv, **more: run(argv, env={}, **more))
    assert llm.by_command('printf %s "$DYLD_LIBRARY_PATH"', 60)("") == "/opt/my lib"


def test_a_hook_finds_the_data_folder_where_platformdirs_has_it(monkeypatch, tmp_path):
    from platformdirs.macos import MacOS

    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path)})
    expected = MacOS("couldfail").user_data_dir
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setitem(sys.modules, "platformdirs", None)  # too slow for a hook
    assert repo_paths.data_folder() == expected


def test_on_windows_every_command_points_to_wsl(monkeypatch, capsys):
    lines = [*every_command(), ("--version",), ("hook", "claude")]
    monkeypatch.setattr(sys, "platform", "win32")
    for words in lines:
        monkeypatch.setattr(sys, "argv", ["couldfail", *words])
        with pytest.raises(SystemExit) as stop:
            __main__.main()
        out, err = capsys.readouterr()
        assert (stop.value.code, out) == (0 if words[:1] == ("hook",) else 2, "")
        assert err.count("\n") == 1 and "WSL" in err
    with pytest.raises(ImportError, match="WSL"):
        couldfail.check  # noqa: B018


def test_on_windows_nothing_of_unix_is_imported_before_the_message():
    script = """if True:
        import signal, sys
        sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
        del signal.SIGHUP, signal.SIGKILL
        from couldfail import Report, UserError
        from couldfail.rules import Trigger
        sys.platform = "win32"
        from couldfail.__main__ import main
        main()
    """
    done = subprocess.run(
        [sys.executable, "-c", script, "check"], capture_output=True, text=True, check=False
    )
    assert (done.returncode, done.stderr.count("\n"), "WSL" in done.stderr) == (2, 1, True), done.stderr
