"""The public name for matching a failure against a standing rule."""

from couldfail.agents.rules.failures.matcher import Trigger

__all__ = ["Trigger"]
