"""A small client for Gemini CLI, whose payloads and answers differ from those of the shipped clients."""
