from tests.agents.hooks.conftest import calc, hooks  # noqa: F401
