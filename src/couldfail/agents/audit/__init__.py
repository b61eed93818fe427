"""Grades stored transcripts, and keeps a person's labels of the flags."""
