"""One package per agent: its transcripts and payloads, as the same few events."""

NAMES = ("claude", "codex")
