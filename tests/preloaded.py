"""Runs couldfail's commands as forks of one process that has imported it, which saves most of a start.

A fork gets its own arguments, folder, environment and standard streams, and calls the real entry point.
`run` is the tests' end. The other end is this file, run as a script.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback

LANG = "C.UTF-8"
# These import an optional extra, which is slow, or are not meant for couldfail's own process.
NOT_PRELOADED = ("couldfail.probe.", ".driver", ".pixels", ".cluster", ".llm")
IMPORTED_LATE = ("ast_grep_py", "pathspec", "platformdirs", "sqlite3", "tomlkit", "tomllib")


def can_run(env):
    """Python reads some variables only as it starts, so a fork would ignore them."""
    read_at_start = ("PYTHON", "LC_", "LD_", "TZ", "COVERAGE_")
    return env.get("LANG") == LANG and not any(name.startswith(read_at_start) for name in env)


@functools.cache
def _server(thread):
    """The socket of a thread's server, which ends when the socket closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        argv = [sys.executable, "-P", __file__, str(theirs.fileno())]
        server = subprocess.Popen(
            argv, env={"LANG": LANG}, cwd="/", stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()]
        )
    atexit.register(server.wait)
    atexit.register(ours.close)
    return ours


def _receive_number(channel):
    data = channel.recv(8, socket.MSG_WAITALL)
    assert data, "the preloaded process ended; its error is in the captured output"
    return int(data)


def run(args, *, cwd, env, timeout, input=None, checks=None):
    """As `subprocess.run` of `couldfail ARGS`. `checks` names the only checks to run."""
    args = [os.fsdecode(arg) for arg in args]
    env = {name: os.fsdecode(value) for name, value in env.items()}
    order = {"args": args, "cwd": os.fsdecode(cwd), "env": env, "checks": checks}
    channel = _server(threading.get_ident())
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile("w+", errors="replace")) for _ in range(4)]
        order_file, stdin, stdout, stderr = files
        for file, text in ((order_file, json.dumps(order)), (stdin, input or "")):
            file.write(text)
            file.seek(0)
        socket.send_fds(channel, [b"f"], [file.fileno() for file in files])
        pid, has_ended = _receive_number(channel), False
        try:
            has_ended = bool(select.select([channel], [], [], timeout)[0])
        finally:
            if not has_ended:
                os.kill(pid, signal.SIGKILL)
            status = _receive_number(channel)
        if not has_ended:
            raise subprocess.TimeoutExpired(args, timeout)
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(args, status, stdout.read(), stderr.read())


def _preload():
    import couldfail

    gc.disable()
    for module in pkgutil.walk_packages(couldfail.__path__, "couldfail."):
        if not any(part in module.name for part in NOT_PRELOADED):
            importlib.import_module(module.name)
    for name in IMPORTED_LATE:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()


def _serve(channel):
    while descriptors := socket.recv_fds(channel, 1, 4)[1]:
        if (pid := os.fork()) == 0:
            channel.close()
            _run_and_exit(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        channel.sendall(b"%8d" % pid)
        channel.sendall(b"%8d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _run_and_exit(order_descriptor, *streams):
    """Exits as the interpreter would, but without the cost of taking every module apart."""
    status = 1
    try:
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        with open(order_descriptor) as file:
            order = json.load(file)
        status = _run_command(**order)
    except BaseException:
        traceback.print_exc()
    finally:
        try:
            atexit._run_exitfuncs()
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            os._exit(status)


def _take_up_tmpdir():
    """The sandbox reads TMPDIR as it is imported."""
    from couldfail.system.sandbox.files import TEMPORARY

    tempfile.tempdir = None
    folders = TEMPORARY | {os.path.realpath(tempfile.gettempdir())}
    for name, module in sys.modules.items():
        if name.startswith("couldfail.") and vars(module).get("TEMPORARY") is TEMPORARY:
            module.TEMPORARY = folders


def _run_command(args, cwd, env, checks):
    from couldfail.__main__ import main
    from couldfail.engine.pipeline import check

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    _take_up_tmpdir()
    sys.argv[1:] = args
    if checks:
        check.CHECKS = tuple(each for each in check.CHECKS if each.id in checks)
        assert len(check.CHECKS) == len(set(checks)), f"{checks} names an unknown check"
    try:
        main()
    except SystemExit as stop:
        if not isinstance(stop.code, str):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    _preload()
    _serve(socket.socket(fileno=int(sys.argv[1])))
