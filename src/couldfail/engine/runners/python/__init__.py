"""Python, tested with pytest or unittest."""
