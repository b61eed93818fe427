"""Plain data, settings, limits and redaction, which every other part uses."""
