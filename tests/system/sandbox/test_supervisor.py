"""Single commands under Landlock and its supervisor."""

import os
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pytest

from couldfail.system import process, sandbox
from couldfail.system.janitor import remove_scratch
from couldfail.system.sandbox.relay import Conversation
from couldfail.system.sandbox.rules import Confinement
from tests.support import require, require_linux

PYTHON = f"{sys.executable} -IS -c"


class Shell:
    def __init__(self, folder, notes):
        require_linux("Landlock")
        require(sandbox.available() == sandbox.LANDLOCK, "Landlock")
        self.scratch, self.own, self.notes = folder / "scratch", folder / "scratch" / "own", notes
        self.own.mkdir(parents=True)
        self.rules = Confinement(writable=frozenset({str(self.own)}))

    def run(self, text, rules=None):
        self.box = sandbox.create(rules or self.rules, self.scratch)
        env = {"PATH": os.environ["PATH"], "N": str(self.notes), "HOME": str(self.own)}
        self.done = process.run(["bash", "-c", text], cwd=self.own, env=env, timeout=60, sandbox=self.box)
        return self.box.end_run()

    def learn(self, text):
        assert not self.run(text, replace(self.rules, is_learning=True))
        assert self.done.status == 0, self.done.stderr
        self.rules |= self.box.learned()


@pytest.fixture
def shell(tmp_path, notes):
    return Shell(tmp_path, notes)


@pytest.mark.parametrize(
    "text",
    [
        "rm $N/a",
        "rm -rf $N",
        "cd $N/old && rm ../a",
        "echo lost > $N/a",
        "echo more >> $N/a",
        "echo new > $N/new",
        "mkdir $N/new",
        "mv $N/a here",
        "mv $N/old $N/new",
        "touch x && mv x $N/a",
        "sed -i s/notes/lost/ $N/a",
        "truncate -s 0 $N/a",
        "chmod 000 $N/a",
        "ln -s $N/a link && echo lost > link",
        "ln -s $N/new link && echo new > link",
        "ln -s $N link && rm link/a",
        "exec 3< $N/a && echo lost > /dev/fd/3",
        "setsid --wait bash -c '(rm $N/a)'",
        f"""{PYTHON} 'import os; os.fchmod(os.open(os.environ["N"] + "/a", os.O_RDONLY), 0)'""",
    ],
)
def test_a_write_outside_is_refused_and_named(shell, text):
    assert shell.run(f"{text} 2>/dev/null || true")[0].startswith(f"write {shell.notes}")


def test_a_hard_link_gives_no_way_in(shell):
    shell.run("ln $N/a link; echo lost > link")
    assert (shell.own / "link").stat().st_nlink == 1


@pytest.mark.parametrize(
    "text",
    [
        "mkdir -p a/b && echo x > a/b/c && mv a/b d && chmod 600 d/c && ln d/c e && rm -r a d e",
        "mkdir -p $N/old && rm -f $N/absent && cat $N/a > /dev/null && echo x > /dev/stderr",
        "cat <(echo x) | tee >(cat) > /dev/fd/1",
        "sleep 30 & kill $!",
        "git init -q . && git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m x",
        f"{PYTHON} 'import multiprocessing as m; print(m.Pool(1).map(abs, [1]))'",
        f"{PYTHON} 'import pty; pty.openpty()'",
        f"""{PYTHON} 'import socket as s; a = s.create_server(("", 0)); s.create_connection(a.getsockname())'""",
        f"""{PYTHON} 'import socket as s; a = s.socket(1); a.bind("s"); a.listen(); s.socket(1).connect("s")'""",
    ],
)
def test_ordinary_work_is_not_refused(shell, text):
    assert (shell.run(text), shell.done.status) == ([], 0), shell.done.stderr


def test_a_commit_may_borrow_the_users_objects(shell, project):
    project.commit({"a": "same"})
    commit = "git -c user.name=a -c user.email=a@example.com commit -qm x"
    text = f"git clone -q --shared {project.root} x && cd x && cp a b && git add b && {commit}"
    assert (shell.run(text), shell.done.status) == ([], 0)


def test_a_temporary_file_is_open_to_its_maker_and_then_removed(shell):
    assert shell.run("d=$(mktemp -dp /tmp) && echo x > $d/a && mv $d/a $d/b && printf $d") == []
    assert shell.done.stdout.startswith(b"/tmp/") and not os.path.exists(shell.done.stdout)


def test_another_process_gets_no_signal(shell):
    with subprocess.Popen(["sleep", "60"]) as other:
        refused, is_alive = shell.run(f"kill -9 {other.pid}"), other.poll() is None
        other.kill()
    assert (refused, is_alive) == (["signal a process that it did not start"], True)


@pytest.mark.parametrize("own", ["sed -i s/x/x/ $N/a", "exec 3<> $N/a", ": >> $N/a"])
def test_a_file_that_the_tests_write_is_replaced_by_a_copy(shell, own):
    shell.learn(own)
    edits = "echo more >> $N/a; cat $N/a; truncate -s 1 $N/a; cat $N/a; echo b > b; mv b $N/a; chmod 0 $N/a; cat $N/a"
    before = (shell.notes / "a").stat()
    assert (shell.run(edits), shell.done.stdout) == ([], b"notes on a\nmore\nnb\n")
    assert (
        shell.notes / "a"
    ).stat().st_ctime_ns == before.st_ctime_ns  # so no other writer's work can be lost
    assert shell.run("rm $N/a; echo lost > $N/b") == [f"write {shell.notes}/a", f"write {shell.notes}/b"]


@pytest.mark.parametrize("text", ["echo lost > $N/a", "rm $N/a", "chmod 000 $N/a", "mv $N/a $N/kept"])
def test_a_file_that_the_tests_move_away_is_open_and_put_back(shell, text):
    shell.learn("mv $N/a $N/kept && mv $N/kept $N/a")
    assert (shell.run(f"{text} && touch $N/new"), shell.done.status) == ([], 0)


def test_a_file_is_put_back_when_the_check_is_killed(shell):
    shell.learn("mv $N/a $N/kept && mv $N/kept $N/a")
    box = sandbox.create(shell.rules, shell.scratch)
    assert box.popen(["rm", shell.notes / "a"]).wait() == 0
    assert remove_scratch(str(shell.scratch)) == []
    assert (shell.notes / "a").exists()
    box._undo._saved.clear()  # as if this process had died
    box.close()


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_sqlite_database_can_be_read_and_not_written(shell, tmp_path, journal):
    with closing(sqlite3.connect(file := tmp_path / "shop.db")) as database:
        database.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE t AS SELECT 1")
    ask = f"""{PYTHON} 'import sqlite3, sys; sqlite3.connect("{file}").executescript(sys.argv[1])' """
    shell.learn(ask + "'INSERT INTO t VALUES (2)'")
    assert (shell.run(ask + "'SELECT * FROM t'"), shell.done.status) == ([], 0)
    shell.run(ask + "'DELETE FROM t'")
    assert sandbox.refusal_in(shell.done.stderr.decode(), sandbox.LANDLOCK)
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("SELECT count(*) FROM t").fetchone() == (2,)


def _request(service, line, body=""):
    text = f"{line} HTTP/1.0\\r\\nContent-Length: {len(body)}\\r\\n\\r\\n{body}"
    return f"exec 3<> /dev/tcp/127.0.0.1/{service.server_port} && env printf '{text}' >&3 && tail -c1 <&3"


def test_a_service_gets_only_the_requests_that_the_tests_sent(shell, service):
    address = f"localhost:{service.server_port}"
    assert shell.run(_request(service, "GET /orders")) == [f"connect {address}"]
    shell.learn(f"{_request(service, 'GET /orders')} && {_request(service, 'POST /search', 'a')}")
    for line, body in (("GET /orders", ""), ("POST /search", "a")):
        assert (shell.run(_request(service, line, body)), shell.done.stdout) == ([], b"3")
    for line, body in (("DELETE /orders", ""), ("GET /reset", ""), ("POST /search", "b")):
        assert shell.run(_request(service, line, body)) == [f"send {line} to {address}"]
    assert service.requests == ["GET /orders", "POST /search a"] * 2


@pytest.mark.parametrize("name", ["localhost", "127.0.0.1:{port}"])
def test_a_host_that_the_user_names_is_open(shell, service, name):
    shell.rules |= Confinement(hosts=frozenset({name.format(port=service.server_port)}))
    assert (shell.run(_request(service, "DELETE /orders")), service.requests) == ([], ["DELETE /orders"])


def test_a_unix_socket_that_was_there_before_is_closed(shell, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with socket.create_server("daemon", family=socket.AF_UNIX):
        refused = shell.run(f"""{PYTHON} 'import socket; socket.socket(1).connect("../../daemon")'""")
    assert refused == [f"connect {tmp_path}/daemon"]


def test_datagrams_are_lost(shell):
    with socket.socket(type=socket.SOCK_DGRAM) as collector:
        collector.bind(("127.0.0.1", 0))
        address = collector.getsockname()
        shell.run(f"""echo x > /dev/udp/127.0.0.1/{address[1]} &&
            {PYTHON} "import socket; socket.socket(2, 2).sendto(b'x', {address})" """)
        assert shell.done.status == 0
        with pytest.raises(BlockingIOError):
            collector.recv(1, socket.MSG_DONTWAIT)


def test_a_known_command_is_not_known_in_another_state():
    first = Conversation(None)
    assert first.accepts(b"SELECT 15\r\n") and first.accepts(b"FLUSHDB\r\n")
    again = Conversation(first.record)
    assert again.accepts(b"SELECT") and again.accepts(b" 15\r\nFLUSHDB\r\n")
    assert not Conversation(first.record).accepts(b"FLUSHDB\r\n")
