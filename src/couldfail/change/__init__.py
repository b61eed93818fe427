"""What changed: the base, the snapshot, and each file's role."""
