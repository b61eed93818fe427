"""Decides whether two failures have the same cause. Merely sharing words is not enough."""

from dataclasses import dataclass

from couldfail.agents.rules.failures.signature import FILLER, Failure, Words, failure_of, words_of

SAME = 0.75
AKIN = 0.5  # from here, a failure is within a rule's domain


def _overlap(one: Words, other: Words) -> float:
    return 2 * len(one & other) / (len(one) + len(other))


def likeness(source: Failure, other: Failure) -> float:
    """From 0 to 1: how well the other failure shows the source's cause, anywhere in its output."""
    if source.programs.isdisjoint(other.programs):
        return 0.0
    if source.codes and other.all_codes and source.codes.isdisjoint(other.all_codes):
        return 0.0
    if source.specific_codes & other.all_codes:
        return 1.0
    own = [words for words in source.lines[: len(source.key)] if words]
    scores = [max((_overlap(words, theirs) for theirs in other.lines), default=0.0) for words in own]
    if not scores:
        return 0.0
    # The first line names the cause. Later ones may outweigh a name in it that varies.
    overall = sum(score * len(words) for score, words in zip(scores, own, strict=True)) / sum(map(len, own))
    return max(overall if scores[0] >= AKIN else 0.0, scores[0] if len(own[0]) > 2 else 0.0)


@dataclass(frozen=True)
class Trigger:
    """Recognises a failure again."""

    source: Failure | None  # None: the run that it was made from did not fail, so it matches nothing
    phrase: str | None = None

    @classmethod
    def from_failure(
        cls, command: str, output: str, exit_code: int | None, phrase: str | None = None
    ) -> "Trigger":
        """A phrase counts only if it occurs in this output, and is more than a path, a time or an id."""
        source = failure_of(command, output, exit_code)
        wanted = (phrase or "").lower().strip()
        if not source or not wanted or wanted not in output.lower():
            return cls(source)
        is_in_the_cause = any(wanted in line.lower() for line in source.key)
        says_enough = len(words_of(wanted)) > 1 or (
            is_in_the_cause and "/" not in wanted and wanted.strip(": ") not in FILLER
        )
        return cls(source, wanted if says_enough else None)

    def matches(self, command: str, output: str, exit_code: int | None) -> bool:
        return self.fires_on(failure_of(command, output, exit_code))

    def fires_on(self, failure: Failure | None) -> bool:
        if not self.source or not failure or self.source.programs.isdisjoint(failure.programs):
            return False
        return likeness(self.source, failure) >= SAME or self._has_the_phrase(self.source, failure)

    def _has_the_phrase(self, source: Failure, failure: Failure) -> bool:
        if not self.phrase or self.phrase not in failure.text.lower():
            return False
        # Where the other run states another cause, a phrase elsewhere in its output is beside the point.
        is_in_the_cause = any(self.phrase in line.lower() for line in failure.key)
        return (
            is_in_the_cause
            or likeness(source, failure) >= AKIN
            or not any(self.phrase in line.lower() for line in source.key)
        )
