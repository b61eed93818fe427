"""Turns the bytes of a user's file into text."""

from json import detect_encoding


def encoding_of(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, by the byte-order mark. Decoding with it drops the mark."""
    return detect_encoding(data)


def decode_text(data: bytes) -> str:
    """For a file of our own formats. Every line end becomes `\\n`. Raises UnicodeDecodeError."""
    return data.decode(encoding_of(data)).replace("\r\n", "\n").replace("\r", "\n")


def decode_leniently(data: bytes) -> str:
    """For another tool's file, whose faults are for that tool to report. Bad bytes become U+FFFD."""
    return data.decode(encoding_of(data), errors="replace")


def decode_source(data: bytes) -> str:
    """For source code, which compilers read as UTF-8: a file saved as UTF-16 must not look the same."""
    return data.decode("utf-8-sig", errors="replace")
