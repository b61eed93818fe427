"""Cursor, the editor and its CLI. It needs a login, so this follows its documentation and no test runs it."""
