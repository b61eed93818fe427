"""Tests by a second author, who has read the task and not the code."""
