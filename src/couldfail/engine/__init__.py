"""Checks a change by experiment."""
