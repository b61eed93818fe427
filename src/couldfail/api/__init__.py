"""The use cases: typed options in, data out. Only `couldfail.check` is public."""
