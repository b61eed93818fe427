"""Test runners: how to find, run and read a project's suite."""
