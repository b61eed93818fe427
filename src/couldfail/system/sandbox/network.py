"""Decides where a supervised process may connect and send."""

import errno
import os
import re
import socket
import struct
import threading
from collections.abc import Callable
from pathlib import Path

from couldfail.system.sandbox import addresses, relay
from couldfail.system.sandbox.addresses import Address
from couldfail.system.sandbox.files import Files
from couldfail.system.sandbox.rules import Confinement, is_under
from couldfail.system.sandbox.seccomp import Call, Listener
from couldfail.system.sandbox.writes import Write, resolve

CONNECT_SECONDS = 30
_FIRST_ASSIGNED_PORT = 32768  # from here on, Linux hands them out itself
_PYTHON = re.compile(r"/(python|pypy)[^/]*$")


class Network:
    def __init__(
        self,
        rules: Confinement,
        files: Files,
        own: set[int | str],
        refusals: list[str],
        claim: Callable[[str], bool],
    ) -> None:
        """`own` holds the inodes and abstract names of the sockets that this worker's runs have bound."""
        self._rules, self._files, self._own, self._refusals, self._claim = rules, files, own, refusals, claim
        self._open: set[tuple[Address, bool]] = set()
        self._conversations: list[tuple[str, relay.Conversation]] = []
        self._served: set[str] = set()  # addresses that were free until the run bound them

    def learned(self) -> frozenset[tuple[str, bytes]]:
        others = ((name, each) for name, each in self._conversations if name not in self._served)
        return frozenset((name, data) for name, each in others for data in each.record)

    def answer(self, call: Call, listener: Listener) -> None:
        """Raises OSError when the caller cannot be inspected."""
        if call.name in ("bind", "listen"):
            self._own.add(os.stat(call.descriptor(0)).st_ino)
        address = None if call.name == "listen" else _address_in(call)
        if address and call.name == "bind":
            error = self._error_for_bind(address)
            listener.fail(call, error) if error else listener.allow(call)
        elif not address or self._is_open(call, address):
            listener.allow(call)
        elif not address.is_unix and not _is_stream(call):
            listener.allow(call) if self._rules.is_learning else _drop_datagrams(call, listener, address)
        elif call.name == "connect" and _is_stream(call) and self._is_relayed(address):
            threading.Thread(target=self._relay, args=(call, listener, address), daemon=True).start()
        elif self._rules.is_learning:
            listener.allow(call)
        else:
            listener.fail(call, self._refuse(address))

    def _error_for_bind(self, address: Address) -> int | None:
        if address.is_unix and address.host.startswith("/"):
            error = self._files.answer(Write("make", address.host))
            return error if isinstance(error, int) else None
        name = address.host if address.is_unix else f"port {address.port}"
        if (address.is_unix or address.port) and not self._claim(name):
            self._refusals.append(f"share {name}")
            return errno.EADDRINUSE
        self._own.add(name)
        # A client may have polled before its server began.
        early = {f"connect {address.host}", f"connect localhost:{address.port}"}
        if address.is_unix or not addresses.sockets_on(address.port, "tcp"):
            self._refusals[:] = [refusal for refusal in self._refusals if refusal not in early]
            self._served.add(f"localhost:{address.port}")
        return None

    def _is_open(self, call: Call, address: Address) -> bool:
        is_stream = _is_stream(call)
        if self._rules.is_sealed:
            return self._is_own(address, is_stream)
        if (address, is_stream) in self._open or self._is_private_database(call, address):
            return True
        if address.host.startswith("/") and not os.path.exists(address.host):
            return True  # the call will fail by itself
        if (
            self._is_own(address, is_stream)
            or is_under(address.host, addresses.SYSTEM_SOCKETS)
            or (address.port == 53 and address.host in addresses.name_servers())
            or any(map(address.is_named_by, self._rules.hosts))
        ):
            self._open.add((address, is_stream))
        return (address, is_stream) in self._open

    def _is_own(self, address: Address, is_stream: bool) -> bool:
        if address.is_unix:
            return address.host in self._own or self._files.is_own(address.host)
        waiting = (
            addresses.sockets_on(address.port, "tcp" if is_stream else "udp") if address.is_local else None
        )
        return bool(waiting and waiting <= self._own)

    def _is_private_database(self, call: Call, address: Address) -> bool:
        """The probe points Python's drivers at a clone. Any other client would reach the real database."""
        port = address.host.rpartition(".s.PGSQL.")[2] if address.is_unix else str(address.port)
        return any(re.split("[:.]", server)[-1] == port for server in self._rules.databases) and bool(
            _PYTHON.search(os.readlink(f"/proc/{call.thread}/exe"))
        )

    def _is_relayed(self, address: Address) -> bool:
        if self._rules.is_learning:
            return not _is_unused_port(address)
        return any(name == str(address) for name, _ in self._rules.requests)

    def _refuse(self, address: Address) -> int:
        is_own_and_down = str(address) in self._served and not addresses.sockets_on(address.port, "tcp")
        is_absent = address.host.startswith("/") and not os.path.exists(address.host)
        if not (is_own_and_down or is_absent or _is_unused_port(address)):
            self._refusals.append(f"connect {address}")
        return errno.ECONNREFUSED

    def _relay(self, call: Call, listener: Listener, address: Address) -> None:
        name, rules = str(address), self._rules
        known = None if rules.is_learning else (data for where, data in rules.requests if where == name)
        conversation = relay.Conversation(known)
        if rules.is_learning:
            self._conversations.append((name, conversation))

        def accepts(data: bytes) -> bool:
            if not (is_accepted := conversation.accepts(data)):
                self._refusals.append(f"send {relay.describe(data)} to {name}")
            return is_accepted

        try:
            with socket.socket(address.family) as service:
                service.settimeout(CONNECT_SECONDS)
                service.connect(address.for_connect)
                service.settimeout(None)
                ours, theirs = _connected_pair(address.family)
                _replace_socket(call, listener, theirs)
                relay.relay(ours, service, accepts)
        except OSError as error:
            listener.fail(call, error.errno or errno.ETIMEDOUT)


def _address_in(call: Call) -> Address | None:
    """None where the call names none, or one that reaches only the kernel."""
    if call.name in ("sendmsg", "sendmmsg"):
        pointer, size = struct.unpack("PI", call.memory(call.args[1], 12))
    else:
        at = 4 if call.name == "sendto" else 1
        pointer, size = call.args[at], call.integer(at + 1)
    address = Address.parse(call.memory(pointer, min(size, 128))) if pointer and size > 0 else None
    if address and address.is_unix and address.host[:1] not in ("", "@"):
        return address._replace(host=resolve(call.thread, address.host, follows=call.name != "bind"))
    return address if address and address.host else None


def _is_stream(call: Call) -> bool:
    protocol = os.getxattr(call.descriptor(0), "system.sockprotoname")
    return not protocol.startswith((b"UDP", b"RAW", b"PING"))


def _is_unused_port(address: Address) -> bool:
    """Whether it is a port that the system handed out, and that nobody listens on."""
    is_assigned = address.is_local and address.port >= _FIRST_ASSIGNED_PORT
    return is_assigned and not addresses.sockets_on(address.port, "tcp")


def _loopback(family: int) -> str:
    return "::1" if family == socket.AF_INET6 else "127.0.0.1"


def _connected_pair(family: int) -> tuple[socket.socket, socket.socket]:
    """Of the caller's own family, so that the options which it sets still apply."""
    if family == socket.AF_UNIX:
        return socket.socketpair()
    with socket.create_server((_loopback(family), 0), family=family) as server:
        theirs = socket.create_connection(server.getsockname()[:2])
        return server.accept()[0], theirs


def _replace_socket(call: Call, listener: Listener, replacement: socket.socket) -> None:
    with replacement:
        details = Path(call.descriptor(0).replace("/fd/", "/fdinfo/")).read_text()
        replacement.setblocking(not int(details.partition("flags:")[2].split()[0], 8) & os.O_NONBLOCK)
        listener.give(call, replacement.fileno(), replacing=call.integer(0))


def _drop_datagrams(call: Call, listener: Listener, address: Address) -> None:
    """Lose them, as a network may. Programs also connect such a socket just to find their own address."""
    if call.name == "connect":
        sink = socket.socket(address.family, socket.SOCK_DGRAM)
        sink.bind((_loopback(address.family), 0))
        sink.connect(sink.getsockname())
        _replace_socket(call, listener, sink)
    else:
        listener.succeed(call, 1 if call.name == "sendmsg" else call.args[2])
