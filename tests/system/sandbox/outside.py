"""A user's files and a service that no run of ours may change, and a machine that lacks a sandbox."""

import contextlib
import http.server
import sys
import threading

# Runs a command on a kernel that seems to have no Landlock.
WITHOUT_LANDLOCK = [
    sys.executable,
    "-c",
    """
import ctypes, os, struct, sys
code = b"".join(struct.pack("HBBI", *each) for each in
                [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50026), (6, 0, 0, 0x7FFF0000)])
buffer, libc = ctypes.create_string_buffer(code), ctypes.CDLL(None)
assert not libc.prctl(38, 1, 0, 0, 0) and not libc.prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(buffer)))
os.execv(sys.argv[1], sys.argv[1:])
""",
]


def without_bubblewrap(project):
    project.write({"../bin/bwrap": "#!/bin/sh\nexit 1\n"})
    project.env["PATH"] = f"{project.root.parent}/bin:{project.env['PATH']}"
    return project


@contextlib.contextmanager
def service():
    """An HTTP server whose `requests` lists what reached it."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            server.requests.append(f"{self.command} {self.path} {body}".strip())
            self.send_response(200)
            self.send_header("Content-Length", "1")
            self.end_headers()
            self.wfile.write(b"3")

        do_DELETE = do_POST = do_GET

        def log_message(self, *details):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def contents(folder):
    """Each path below a folder, with its bytes and its mode."""
    return {
        str(path.relative_to(folder)): (path.is_file() and path.read_bytes(), path.stat().st_mode)
        for path in folder.rglob("*")
    }
