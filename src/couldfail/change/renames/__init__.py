"""Follows the names that a change renames, moves and adds, so that each side's tests can run on the other's code."""
