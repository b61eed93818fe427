"""Reads how a project runs its checks: CI jobs, task runners, linter settings and coverage floors."""
