"""The failures that couldfail expects. Anything else is a bug of ours."""

# The slugs that say that a package's tests cannot start on this machine.
NO_TOOLCHAIN = ("no-python", "no-pytest", "bad-test-command")


class UserError(Exception):
    """Bad usage, configuration or environment. The message names the cause and what to do."""

    def __init__(self, slug: str, message: str) -> None:
        super().__init__(f"{message} [{slug}]")
        self.slug = slug


class BadOption(UserError):
    """An option has a wrong value, or does not go with another."""

    def __init__(self, problem: str) -> None:
        super().__init__("bad-option", problem)
        self.problem = problem


class NotMeasured(Exception):
    """An experiment could not answer its question. That is reported as neither a fault nor a pass."""


class OutOfBudget(NotMeasured):
    def __init__(self) -> None:
        super().__init__("the time budget ran out")


class Refused(NotMeasured):
    """Confinement stopped a run from doing something, so its result shows nothing."""

    def __init__(self, refusal: str) -> None:
        super().__init__(
            f"the run was stopped from doing what your own tests were not seen to do ({refusal}); "
            "if that is harmless, allow it with `writable` or `hosts`"
        )


class Unconfinable(NotMeasured):
    """Nothing can confine a run, so it does not happen."""


class PastLimit(NotMeasured, ValueError):
    """Input that is past one of the stated limits."""

    def __init__(self, fault: str, name: str = "") -> None:
        super().__init__(fault, name)
        self.fault, self.name = fault, name

    def __str__(self) -> str:
        return f"{self.name or 'it'} {self.fault}"


class NotNeeded(Exception):
    """A check does not apply to this change."""
