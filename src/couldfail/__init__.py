"""Find out whether a green test suite could have been red."""

__version__ = "0.1.0"
