"""Standing rules, learned from an agent's failures and proven by replay."""

from couldfail.failures.matcher import Trigger

__all__ = ["Trigger"]
