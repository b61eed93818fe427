"""The map from code to the tests that run it, with which a slow suite runs only what a change affects."""
