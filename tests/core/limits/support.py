"""Runs couldfail under a cap on memory and on CPU time, which its children inherit."""

import resource
import sys

MEMORY_BYTES = 400 * 1024 * 1024
CPU_SECONDS = 60  # only so that a fault ends


def capped():
    if sys.platform == "linux":  # macOS refuses a cap on memory
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


def sparse(file, size):
    with file.open("ab") as stream:
        stream.truncate(size)
    return file
