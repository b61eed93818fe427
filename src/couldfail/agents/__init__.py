"""Reads, records and gates what coding agents do."""
