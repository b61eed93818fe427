"""Records the calls that tests make, and varies them until two versions of the code disagree."""
