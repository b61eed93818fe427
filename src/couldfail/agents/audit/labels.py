"""A person's labels of claims, and what they say of the flags. They hold no text from a transcript."""

import hashlib
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from couldfail.agents.claims.grades import GradedClaim
from couldfail.agents.clients import transcripts
from couldfail.agents.clients.events import Event
from couldfail.core import stored
from couldfail.core.errors import UserError
from couldfail.core.intervals import Rate, rate
from couldfail.system import repo_paths, state

VERSION = 1


class Label(Struct):
    flag: bool  # as it was when the label was given
    cause: str  # of the flag; for an unflagged claim, its grade
    deserves_flag: bool


class Labels(Struct):
    version: int = VERSION
    labels: dict[str, Label] = {}


class Review(Struct):
    schema: int
    precision: dict[str, Rate]  # flags that were deserved: `all`, and by cause
    missed: dict[str, Rate]  # unflagged claims that deserved one: `all`, and by grade


def _file() -> Path:
    return Path(repo_paths.data_folder(), "labels.json")


def load() -> Labels:
    try:
        return stored.decode_json(_file(), _file().read_bytes(), Labels, VERSION, "bad-labels")
    except FileNotFoundError:
        return Labels()
    except msgspec.DecodeError as error:
        raise UserError("bad-labels", f"{_file()} is damaged ({error}); mend it or move it away") from None


def _id(claim: GradedClaim) -> str:
    return hashlib.sha256(ascii(claim.key or (claim.file, claim.line)).encode()).hexdigest()[:20]


def store(claim: GradedClaim, deserves_flag: bool) -> None:
    found = load()
    found.labels[_id(claim)] = Label(claim.flag, claim.cause or claim.grade, deserves_flag)
    state.write_atomically(_file(), msgspec.json.encode(found))


def sample(claims: Sequence[GradedClaim], size: int) -> list[GradedClaim]:
    """Up to `size` flags and as many other claims, at random and mixed. None has a label yet."""
    known = load().labels
    fresh = [claim for claim in claims if _id(claim) not in known]
    random.shuffle(fresh)
    chosen = [claim for flag in (True, False) for claim in [c for c in fresh if c.flag == flag][:size]]
    return random.sample(chosen, len(chosen))


def turn_of(claim: GradedClaim) -> Iterator[Event]:
    first, last = claim.turn
    is_inside = False
    for event in transcripts.read(Path(claim.file)).events:
        is_own = event.file == claim.file
        is_inside |= is_own and event.line >= first
        if is_inside:
            yield event
        if is_own and event.line == last:
            return


def review() -> Review:
    def rates(flag: bool) -> dict[str, Rate]:
        labels = [label for label in load().labels.values() if label.flag == flag]
        groups = {"all": labels} | {
            c: [x for x in labels if x.cause == c] for c in sorted({x.cause for x in labels})
        }
        return {
            name: rate(sum(label.deserves_flag for label in group), len(group))
            for name, group in groups.items()
        }

    return Review(1, rates(True), rates(False))
