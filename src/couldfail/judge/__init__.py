"""Tests a grader, and the results of an evaluation."""

from couldfail.judge.probing import probe

__all__ = ["probe"]
