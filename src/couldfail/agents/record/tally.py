"""Counts what the gate did, or would have done, over many sessions."""

from collections.abc import Sequence

from msgspec import Struct

from couldfail.agents.record.store import StoredEvent

_SHOWN = ("gaps", "silenced", "rewritten", "already_red")  # what settling can find short of `red`


class Tally(Struct, kw_only=True):
    schema: int = 1
    mode: str
    sessions: int = 0
    claims: int = 0
    stopped: int = 0  # the claims on which `enforce` sends the agent back
    confirmed: int = 0  # of those, the ones where a run of that very code showed the fault
    told: int = 0  # the claims of which it only tells the user
    unsettled: int = 0  # the claims that had no passing run behind them, and were not settled

    def add(self, entries: Sequence[StoredEvent]) -> None:
        """Count one session."""
        self.sessions += 1
        faulty, claim = _faulty_states(entries), None
        settled = {e.state for e in entries if e.kind == "settled" and e.data["outcome"] != "unknown"}
        for entry in entries:
            if entry.kind == "claim":
                claim = entry
                self.claims += 1
                is_unbacked = entry.data["grade"] not in ("proven", "not_code", "contradicted", "disclosed")
                self.unsettled += is_unbacked and entry.state not in settled
            elif entry.kind == "stop" and claim and claim.state == entry.state:
                is_stopped = entry.data.get("would_block", bool(entry.data["objections"]))
                self.stopped += is_stopped
                self.confirmed += is_stopped and entry.state in faulty
                self.told += bool(entry.data["objections"]) and not is_stopped
                claim = None


def _faulty_states(entries: Sequence[StoredEvent]) -> set[str | None]:
    """The fingerprints of the code on which settling, or one of the agent's runs, found something."""
    begun = {entry.call: entry.state for entry in entries if entry.kind == "begin"}
    return {
        entry.state or begun.get(entry.call)
        for entry in entries
        if (entry.kind == "settled" and (entry.data["outcome"] == "red" or any(map(entry.data.get, _SHOWN))))
        or any(
            fact["fact"] == "run" and fact["outcome"] == "fail" and not fact["on_other_code"]
            for fact in entry.data.get("facts", ())
        )
    }
