"""Scratch copies, and the experiments that run in them."""
