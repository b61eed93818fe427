"""Stands between a confined run and a service that it did not start, and passes on only known requests.

An HTTP request that only reads is known by its method and target. Nothing else can be understood, so all
else that a connection sends must repeat, from its first byte, what the user's own tests sent on one.
An encrypted connection never does.
"""

import contextlib
import re
import socket
import threading
from collections.abc import Callable, Iterable

LONGEST_RECORD = 4 * 1024 * 1024

_READING = re.compile(
    rb"((?:GET|HEAD|OPTIONS) \S+) HTTP/1\.[01]\r\n"
    rb"(?:(?!(?i:content-length: *[1-9]|transfer-encoding:|upgrade:|x-http-method|x-method-))[^\r\n]+\r\n)*\r\n"
)
_READ_MARK = b"\0read "
_REQUEST_LINE = re.compile(rb"([A-Z]+ [^\s?]{1,100})\S* HTTP/")


class Conversation:
    """What one connection has sent."""

    def __init__(self, known: Iterable[bytes] | None) -> None:
        """With None, everything passes."""
        self._known = None if known is None else frozenset(known)
        self._candidates = list(self._known or ())
        self._reads: set[bytes] = set()
        self._stream = bytearray()

    def accepts(self, data: bytes) -> bool:
        while reading := _READING.match(data):
            self._reads.add(_READ_MARK + reading[1])
            data = data[reading.end() :]
        at = len(self._stream)
        if at < LONGEST_RECORD:
            self._stream += data
        if self._known is None:
            return True
        self._candidates = [each for each in self._candidates if each.startswith(data, at)]
        return self._reads <= self._known and bool(self._candidates) and at < LONGEST_RECORD

    @property
    def record(self) -> set[bytes]:
        """What a later conversation needs, to be accepted for sending the same."""
        return {*self._reads, bytes(self._stream)}


def describe(data: bytes) -> str:
    """A request in a few words, without its query, headers or body."""
    line = _REQUEST_LINE.match(data)
    return line[1].decode("ascii", "replace") if line else "a new request"


def relay(client: socket.socket, service: socket.socket, accepts: Callable[[bytes], bool]) -> None:
    """Copy both ways until the connection ends, or the client sends what is not accepted."""
    with client, service:
        answers = threading.Thread(target=_copy, args=(service, client, lambda data: True), daemon=True)
        answers.start()
        _copy(client, service, accepts)
        answers.join()


def _copy(source: socket.socket, target: socket.socket, accepts: Callable[[bytes], bool]) -> None:
    with contextlib.suppress(OSError):
        while (data := source.recv(1 << 16)) and accepts(data):
            target.sendall(data)
        if not data:
            target.shutdown(socket.SHUT_WR)
            return
    for end in (source, target):
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
