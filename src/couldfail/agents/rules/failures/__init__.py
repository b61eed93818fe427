"""Failure signatures, and the one matcher that replay and the live hooks share."""
