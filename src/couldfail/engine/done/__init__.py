"""The definition of done: criteria that a person writes first, and the evidence for each."""
