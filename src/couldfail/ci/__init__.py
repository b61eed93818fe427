"""The pull-request gate: setting it up, and what it needs from the CI service."""
