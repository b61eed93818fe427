"""Mutation testing: which mutants, in what order, run where."""
