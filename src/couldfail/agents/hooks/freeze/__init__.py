"""Keeps existing tests, baselines and oracle configuration as they are, while ordinary work goes on."""
