"""Facts that checks share. Each is a function of a lab, and is worked out once."""
