"""A whole check, from a change to a verdict."""
