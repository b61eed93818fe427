"""A client that has nothing but a transcript reader."""
