"""Outlines, mutants and signs of gaming, for every language that is read through ast-grep."""
