"""The failures that couldfail expects. Anything else is a bug of ours."""


class UserError(Exception):
    """Bad usage, configuration or environment. The message names the cause and what to do."""

    def __init__(self, slug: str, message: str) -> None:
        super().__init__(f"{message} [{slug}]")
        self.slug = slug


class NotMeasured(Exception):
    """An experiment could not answer its question. It accuses nobody, and is never a pass."""


class OutOfBudget(NotMeasured):
    def __init__(self) -> None:
        super().__init__("the time budget ran out")


class NotNeeded(Exception):
    """A check has no question to ask about this change."""
