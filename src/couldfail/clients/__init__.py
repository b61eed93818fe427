"""Coding-agent clients: one module each, from its transcripts and payloads to the same events."""
