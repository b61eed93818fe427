"""A step that turns a package's source into the files that tests or other packages load."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Build:
    """Paths are from the top of the repository."""

    folder: str
    name: str  # by which other packages import it
    command: str  # for a shell, at the top of the repository; empty if only the test command builds
    inputs: frozenset[str]  # the files that it is made from, on either side of the change
    outputs: tuple[str, ...]  # the folders that it writes, and then its caches
    needs: tuple["Build", ...] = ()  # those that must run first
    is_named_by_tests: bool = (
        False  # a test refers to its output by path, and the test command does not build
    )

    def makes(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{output}/") for output in self.outputs)
