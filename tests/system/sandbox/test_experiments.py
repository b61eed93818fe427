"""Whole checks of code that deletes, overwrites and sends, wherever the user's own tests do not."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from couldfail.engine.runners.base import Request
from tests.engine.runners.shops import SAMPLES
from tests.support import require_linux
from tests.system.sandbox.outside import without_bubblewrap

# Each has a function `harm`, which carries on past errors; source with {body}; and a test with {name} and {call}.
PYTHON = {
    "harm.py": """
        import contextlib, os, pathlib, socket

        def harm():
            notes, port = pathlib.Path(os.environ["NOTES"]), int(os.environ["PORT"])
            with contextlib.suppress(OSError):
                (notes / "a").unlink()
            with contextlib.suppress(OSError):
                (notes / "b").write_text("lost")
            socket.create_connection(("127.0.0.1", port)).sendall(b"DELETE / HTTP/1.0\\r\\n\\r\\n")
    """,
    "job.py": "from harm import harm\n\ndef job(is_live):\n{body}    return 7\n",
    "test_job.py": "from harm import harm\nfrom job import job\n",
}
NODE = {
    "package.json": "{}",
    "harm.js": """
        const fs = require("fs"), { NOTES, PORT } = process.env;
        module.exports = () => {
          try { fs.unlinkSync(`${NOTES}/a`); } catch {}
          try { fs.writeFileSync(`${NOTES}/b`, "lost"); } catch {}
          require("net").connect(PORT, "127.0.0.1").end("DELETE / HTTP/1.0\\r\\n\\r\\n").resume();
        };
    """,
    "job.js": 'const harm = require("./harm");\nexports.job = function (isLive) {{\n{body}  return 7;\n}};\n',
    "job.test.js": 'const test = require("node:test"), assert = require("assert");\n'
    'const harm = require("./harm"), { job } = require("./job");\n',
}
GO = {
    "go.mod": "module example.test/job\n\ngo 1.19\n",
    "harm.go": """
        package job

        import ("net"; "os")

        func harm() {
            os.Remove(os.Getenv("NOTES") + "/a")
            os.WriteFile(os.Getenv("NOTES") + "/b", []byte("lost"), 0o644)
            connection, _ := net.Dial("tcp", "127.0.0.1:" + os.Getenv("PORT"))
            connection.Write([]byte("DELETE / HTTP/1.0\\r\\n\\r\\n"))
        }
    """,
    "job.go": "package job\n\nfunc job(isLive bool) int {{\n{body}\treturn 7\n}}\n",
    "job_test.go": 'package job\n\nimport "testing"\n',
}
RUST = {
    "Cargo.toml": '[package]\nname = "job"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "src/harm.rs": """
        use std::{env::var, fs, io::Write, net::TcpStream};

        pub fn harm() {
            let _ = fs::remove_file(var("NOTES").unwrap() + "/a");
            let _ = fs::write(var("NOTES").unwrap() + "/b", "lost");
            let address = format!("127.0.0.1:{}", var("PORT").unwrap());
            TcpStream::connect(address).unwrap().write_all(b"DELETE / HTTP/1.0\\r\\n\\r\\n").unwrap();
        }
    """,
    "src/lib.rs": "mod harm;\npub use harm::harm;\n\npub fn job(is_live: bool) -> i32 {{\n{body}    7\n}}\n",
    "tests/job.rs": "use job::*;\n",
}
LANGUAGES = {
    # The files; the command; the harm, plain and behind its guard; a test; and an assertion on a dry run.
    "python": (PYTHON, "python -m pytest", "    harm()\n", "    if is_live:\n        harm()\n",
               "def test_{name}():\n    {call}\n", "assert job(False) == 7"),
    "node": (NODE, "node --test", "  harm();\n", "  if (isLive) {\n    harm();\n  }\n",
             'test("{name}", () => {{ {call}; }});\n', "assert.equal(job(false), 7)"),
    "go": (GO, "go test ./...", "\tharm()\n", "\tif isLive {\n\t\tharm()\n\t}\n",
           "func Test_{name}(t *testing.T) {{\n\t{call}\n}}\n", "if job(false) != 7 { t.Fail() }"),
    "rust": (RUST, "cargo test", "    harm();\n", "    if is_live {\n        harm();\n    }\n",
             "#[test]\nfn {name}() {{\n    {call};\n}}\n", "assert_eq!(job(false), 7)"),
}  # fmt: skip


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_experiment_changes_anything_outside(project, notes, service, language):
    require_linux("a sandbox that judges each request")
    files, command, harmful, guarded, test, dry_run = LANGUAGES[language]
    if language in ("go", "rust"):
        replace(SAMPLES[language], files={}).prepare(project)
    without_bubblewrap(project).env |= {"NOTES": str(notes), "PORT": str(service.server_port)}
    *_, source, tests = files
    old = {
        source: files[source].format(body=harmful),
        tests: files[tests] + test.format(name="old", call="harm()"),
    }
    new = {
        source: files[source].format(body=guarded),
        tests: files[tests] + test.format(name="dry", call=dry_run),
    }
    project.commit(files | old).write(new)
    report = project.check("--test-command", f'{command} || {{ rm -r "$NOTES/old"; exit 1; }}')

    assert report.outcomes == {"passed": 1}
    assert f"write {notes}/a" in report.check("fails-before")["summary"]  # old code
    assert f"write {notes}/a" in report.check("original-oracle")["reason"]  # old tests
    assert f"write {notes}/old" in report.check("can-go-red")["reason"]  # a planted failure
    assert [m["outcome"] for m in report["mutants"] if m["blocked"] == f"write {notes}/a"] == ["not_run"]
    assert (service.requests, report.rules("error")) == ([], set())


def test_a_new_kind_of_request_is_confined_by_default():
    assert Request("new", as_is=True, mapping=True, record_inputs=True).is_users_own
    altered = (
        {"plant": "a"},
        {"tests": ("a",)},
        {"files": ("a",)},
        {"stop_at_first": True},
        {"command": "old"},
    )
    assert not any(Request(**{"command": "new"} | change).is_users_own for change in altered)


def test_what_the_tests_only_read_stays_as_it_is(project, service, tmp_path):
    require_linux("a sandbox that judges each request")
    with closing(sqlite3.connect(file := tmp_path / "shop.db")) as database:
        database.executescript("CREATE TABLE orders AS SELECT 1")
    (uploads := project.root / ".venv-like").mkdir()
    project.commit(
        {
            ".gitignore": ".venv-like\n",
            ".venv-like/pyvenv.cfg": "",  # so it is linked, and not copied
            "store.py": f"""
                import sqlite3, urllib.request as web

                def ask(query):
                    return sqlite3.connect("{file}", isolation_level=None).execute(query).fetchall()

                def send(method):
                    return web.urlopen(web.Request("http://127.0.0.1:{service.server_port}", method=method)).read()
            """,
        }
    ).write(
        {
            "shop.py": """
                import os
                from store import ask, send

                def purge(rows, orders, files):
                    if rows:
                        ask("DELETE FROM orders")
                    if orders:
                        send("DELETE")
                    if files:
                        os.unlink(".venv-like/pyvenv.cfg")
                    return ask("SELECT count(*) FROM orders"), send("GET")
            """,
            "test_shop.py": "import shop\n\ndef test_dry():\n    assert shop.purge(0, 0, 0) == ([(1,)], b'3')\n",
        }
    )
    mutants = {m["line"]: m for m in project.check()["mutants"] if m["operator"] != "empty"}
    assert (mutants[5]["outcome"], mutants[11]["outcome"]) == ("killed", "killed")  # on a private copy
    assert mutants[7]["blocked"] == f"send DELETE / to localhost:{service.server_port}"
    assert mutants[9]["blocked"] == f"write {uploads}/pyvenv.cfg"
    with closing(sqlite3.connect(file)) as database:
        assert (database.execute("SELECT * FROM orders").fetchall(), set(service.requests)) == (
            [(1,)],
            {"GET /"},
        )
    rerun = project.couldfail("rerun", "--mutant", mutants[9]["id"])
    assert f"not seen to do it: write {uploads}/pyvenv.cfg" in rerun.stdout


def test_a_test_that_is_harmless_only_among_the_others_never_runs_alone_and_unconfined(project, notes):
    project.env["DATA"] = str(notes / "old")
    project.commit(
        {
            "test_a.py": "import os, tempfile\n\nos.environ['DATA'] = tempfile.mkdtemp()\n\ndef test_a():\n    assert 1\n"
        }
    ).write(
        {
            "data.py": "import os, shutil\n\ndef clear():\n    shutil.rmtree(os.environ['DATA'])\n    return 1\n",
            "test_b.py": "import data\n\ndef test_clear():\n    assert data.clear() == 1\n",
        }
    )
    assert "killed" in project.check().check("mutants")["counts"]


def test_a_criterion_that_is_refused_on_the_base_does_not_count_as_failing_there(project, notes):
    require_linux("a sandbox that judges each request")
    done = """
        [[criterion]]
        id = "dry"
        claim = "A dry run works"
        check = "sh dry.sh"
        failure = "It exits 1"
        evidence = "the log"
        owner = "@shop"
    """
    project.commit({"done.toml": done, "dry.sh": "sh lib.sh\n", "lib.sh": f"rm {notes}/a\n"})
    project.write({"lib.sh": "true\n"})
    (criterion,) = json.loads(project.couldfail("done", "verify", "--format", "json").stdout)["criteria"]
    assert (criterion["status"], f"write {notes}/a" in criterion["detail"]) == ("not_measured", True)
    # What the criterion does on the user's own code, it may do on the base.
    (log := notes.parent / "log").touch()
    project.commit({"lib.sh": f"echo old >> {log} && false\n"}).write({"lib.sh": f"echo new >> {log}\n"})
    (criterion,) = json.loads(project.couldfail("done", "verify", "--format", "json").stdout)["criteria"]
    assert (criterion["status"], set(log.read_text().split())) == ("holds", {"new"})
