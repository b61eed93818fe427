"""bubblewrap and Seatbelt, and a machine with no sandbox at all."""

import json
import socket
import sys

import pytest

from couldfail.core.config import Config
from couldfail.engine.lab.isolation import Isolation
from couldfail.engine.runners.base import Footprint
from couldfail.system import process, sandbox
from couldfail.system.sandbox import addresses, wrappers
from couldfail.system.sandbox.rules import Confinement
from tests.engine.done.support import criterion
from tests.support import COULDFAIL, Report, require_linux, require_program
from tests.system.sandbox.outside import WITHOUT_LANDLOCK, without_bubblewrap

FIX = {
    "notes.py": """
        import os, shutil

        def reset(is_dry):
            if is_dry:
                return "kept"
            shutil.rmtree(os.environ["NOTES"])
    """,
    "test_notes.py": "import notes\n\ndef test_dry():\n    assert notes.reset(True) == 'kept'\n",
}


def check_without_landlock(project, notes, settings=""):
    require_linux("seccomp, which hides Landlock here")
    old = "import os, shutil\n\ndef reset(is_dry):\n    shutil.rmtree(os.environ['NOTES'])\n"
    project.commit({"notes.py": old, "couldfail.toml": settings}).write(FIX)
    done = project.run(*WITHOUT_LANDLOCK, *COULDFAIL, "check", "--format", "json", env={"NOTES": str(notes)})
    return Report(json.loads(done.stdout))


def test_bubblewrap_serves_where_there_is_no_landlock(project, notes):
    require_program("bwrap")
    report = check_without_landlock(project, notes)
    assert report.verdict == "proven"
    assert f"write {notes}" in report.finding("mutant-blocked")["witness"]


def test_with_no_sandbox_only_the_users_own_tests_run(project, notes):
    report = check_without_landlock(without_bubblewrap(project), notes)
    assert (report.verdict, report.outcomes) == ("unproven", {"passed": 1})
    assert {mutant["outcome"] for mutant in report["mutants"]} == {"not_run"}
    (warning,) = [finding for finding in report["findings"] if finding["level"] != "note"]
    assert warning["rule"] == "not-measured" and "install bubblewrap" in warning["message"]


def test_confinement_can_be_turned_off(project, tmp_path):
    (folder := tmp_path / "unwanted").mkdir()
    report = check_without_landlock(without_bubblewrap(project), folder, "confine = false")
    assert (report.verdict, folder.exists()) == ("proven", False)


def test_a_criterion_that_a_wrapper_refuses_on_the_base_does_not_count_as_failing_there(project, notes):
    require_program("bwrap")
    project.commit(
        {"done.toml": criterion('"sh dry.sh"'), "dry.sh": "sh lib.sh\n", "lib.sh": f"rm {notes}/a\n"}
    )
    project.write({"lib.sh": "true\n"})
    done = project.run(*WITHOUT_LANDLOCK, *COULDFAIL, "done", "verify", "--format", "json")
    (result,) = json.loads(done.stdout)["criteria"]
    assert (result["status"], "Read-only file system" in result["detail"]) == ("not_measured", True)


def test_bubblewrap_opens_one_file_and_hides_services(notes, service, tmp_path, monkeypatch):
    require_program("bwrap")
    (cache := tmp_path / "cache").touch()
    monkeypatch.chdir(tmp_path)
    box = sandbox.create(Confinement(changed=frozenset({str(cache)})), tmp_path, mechanism=sandbox.BUBBLEWRAP)
    text = (
        f"echo x > {cache}; rm {notes}/a; echo 'DELETE / HTTP/1.0' > /dev/tcp/127.0.0.1/{service.server_port}"
    )
    with socket.create_server(f"{tmp_path}/s", family=socket.AF_UNIX):
        connect = f"{sys.executable} -c \"import socket; socket.socket(1).connect('s')\""
        done = process.run(["bash", "-c", f"{text}; {connect}"], sandbox=box)
    assert (done.status, cache.read_text(), service.requests) == (1, "x\n", [])


@pytest.mark.parametrize(
    ("mechanism", "line"),
    [
        (sandbox.BUBBLEWRAP, "open /home/a: read-only file system"),
        (sandbox.BUBBLEWRAP, "Error: EROFS: read-only"),
        (sandbox.BUBBLEWRAP, "dial tcp 192.0.2.1:80: connect: network is unreachable"),
        (sandbox.SEATBELT, "open /Users/a: operation not permitted"),
        (sandbox.SEATBELT, "Error: EPERM: unlink '/Users/a'"),
    ],
)
def test_a_refusal_is_known_by_its_words_in_any_case(mechanism, line):
    assert sandbox.refusal_in(f"--- FAIL\n  {line}\nexit 1", mechanism) == line
    assert sandbox.refusal_in("FilePermissionsTest failed: 1 != 2", mechanism) is None


@pytest.mark.parametrize(("mechanism", "is_serial"), [(sandbox.SEATBELT, True), (sandbox.BUBBLEWRAP, False)])
@pytest.mark.parametrize("seen", [Footprint(ports={8000}, is_known=True), Footprint()])
def test_seatbelts_loopback_is_shared_by_the_workers(monkeypatch, tmp_path, mechanism, is_serial, seen):
    monkeypatch.setattr(sandbox, "available", lambda: mechanism)
    isolation = Isolation(tmp_path, Config())
    isolation.observe(seen)
    assert bool(isolation.why_serial) == is_serial


def test_seatbelt_closes_the_ports_that_are_in_use(monkeypatch):
    monkeypatch.setattr(addresses, "services", lambda: {"localhost:5432", "localhost:6379"})
    profile = wrappers.seatbelt(Confinement(databases=frozenset({"localhost:5432"})))[-1]
    assert '(deny network-outbound (remote ip "localhost:6379"))' in profile
    assert profile.endswith('(allow network-outbound (remote ip "localhost:5432"))')  # the last rule wins


def test_loader_variables_outlive_a_protected_wrapper():
    box = wrappers.Wrapper(lambda rules: ["env", "-u", "DYLD_LIBRARY_PATH"], Confinement())
    env = {"PATH": "/usr/bin:/bin", "DYLD_LIBRARY_PATH": "/opt/my lib"}
    assert process.run(["printenv", "DYLD_LIBRARY_PATH"], env=env, sandbox=box).stdout == b"/opt/my lib\n"
