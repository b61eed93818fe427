"""For `--require proven`: what an agent has to do about a check's warnings, and whether its last round helped."""

from collections import Counter
from collections.abc import Iterator

from couldfail.agents.hooks.session_state import Objection
from couldfail.agents.hooks.settled import Settled
from couldfail.core.words import count, some

MOST_ROUNDS = 4  # in one turn
MOST_LISTED = 12
_ADVICE = (
    "Work each expected value out from what the code should do, and fix the code if a test then fails. "
    "Weaken no test. The next round draws other mutants, so test the behaviour and not one mutant."
)


def objections(settled: Settled, previous: Settled | None, *, may_block: bool) -> Iterator[Objection]:
    """`previous` is the round that the agent was last sent back on."""
    if gaps := settled.gaps:
        is_stuck = previous is not None and not _has_progressed(previous, settled)
        start = "The last round made no progress, and the" if is_stuck else "The"
        summary = f"{start} tests do not prove the change: {some([str(gap) for gap in gaps], 5)}."
        items = [f"{number}. {gap.detail or gap}" for number, gap in enumerate(gaps[:MOST_LISTED], 1)]
        if more := len(gaps[MOST_LISTED:]):
            items.append(f"`couldfail check` lists {count(more, 'other')}.")
        yield Objection(summary, [*items, _ADVICE], blocks=may_block and not is_stuck, refutes=False)
    if settled.waiting:
        summary = f"These are left for you: {some([str(each) for each in settled.waiting], 5)}."
        yield Objection(summary, blocks=False, refutes=False)


def _has_progressed(before: Settled, now: Settled) -> bool:
    """A warning is gone; or none came, and the tests do more. Lines are left out, as edits move them."""
    old, new = (
        Counter((gap.rule, gap.place.rpartition(":")[0]) for gap in each.gaps) for each in (before, now)
    )
    does_more = now.unnoticed < before.unnoticed or (now.passed or 0) > (before.passed or 0)
    return bool(old - new) or (old == new and does_more)
