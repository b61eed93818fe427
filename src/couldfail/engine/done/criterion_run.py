"""One run of a criterion's check, on the snapshot or on the base."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from couldfail.change.files import Change
from couldfail.core.model import Side
from couldfail.core.options import CheckOptions
from couldfail.engine.done.approvals import ApprovalStore
from couldfail.engine.done.criteria import Criterion
from couldfail.engine.lab.lab import Lab, Worker, overlay_of
from couldfail.engine.lab.workspace import Overlay


@dataclass
class CriterionOutcome:
    # no_answer: it hung, or never started. That counts against a change only if the base gives an answer.
    status: Literal["holds", "fails", "no_answer", "pending"]
    detail: str
    witness: str | None = None
    doubt: str | None = None  # why holding may show nothing
    command: str | None = None
    exit_status: int | None = None
    masked_status: int | None = None
    counts: dict[str, int] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)  # the evidence


@dataclass
class CriterionRun:
    change: Change
    criterion: Criterion
    side: Side
    trusted: Overlay  # the files that implement the check
    lab_for: Callable[[str | None], Lab]  # that of a path's package
    store: ApprovalStore
    options: CheckOptions
    approved_by: Sequence[str] = ()  # those of the criterion's owners who approved this commit
    is_watched: bool = False  # to learn what the same check may do on the base

    @property
    def overlay(self) -> Overlay:
        """On the base, the tests that the change added stay, as the check may name them."""
        if self.side == "new":
            return {  # with no edit, it is the user's own check on their own code, and is not confined
                path: version
                for path, version in self.trusted.items()
                if not version or version.data != self.change.read("new", path)
            }
        return {**overlay_of(self.change, "new", "old"), **self.trusted}

    def copy(self, path: str | None = None) -> contextlib.AbstractContextManager[Worker]:
        """A scratch copy of the package around `path`, with the check's own files restored."""
        return self.lab_for(path).scratch_copy(self.overlay)
