"""Finds, runs and reads a project's tests. Each toolchain has a folder here; `toolchain.py` says what it provides."""
