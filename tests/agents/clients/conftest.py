from tests.agents.hooks.conftest import calc, hooks

__all__ = ["calc", "hooks"]
