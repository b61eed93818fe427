"""Finds and runs linters and type checkers."""
