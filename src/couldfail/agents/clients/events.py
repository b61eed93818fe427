"""What an agent did, in the same few events for every client, from a transcript or a hook alike."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal


@dataclass(kw_only=True)
class Event:
    file: str = ""  # the transcript that holds it, which for a subagent's may be its own
    line: int = 0  # from 1: that of the message, or of the tool call
    time: float | None = None  # seconds since the epoch, where the client tells
    agent: str = ""  # a subagent's id; empty for the main thread
    key: str = ""  # the same wherever a fork has copied it; empty for a client that has no forks
    is_copy: bool = False  # history that another file already gave: evidence, but never counted


@dataclass(kw_only=True)
class Prompt(Event):
    """A person's words, which start a turn. Hook feedback, summaries and notifications are not prompts."""

    text: str = ""


@dataclass(kw_only=True)
class Message(Event):
    """The agent's words. From a subagent, a final one is its report to the parent."""

    text: str
    # The agent stopped after it. Only these are graded. With no mark for that, take the last before each prompt.
    is_final: bool = False


@dataclass(kw_only=True)
class Shell(Event):
    """A command with its own result, polls of the same process included."""

    id: str = ""
    command: str
    cwd: str = ""
    output: str = ""  # the start and the end, when it is very long
    exit_code: int | None = None  # None when it is not visible
    state: Literal["ended", "running", "refused", "stopped"] = "ended"


@dataclass(kw_only=True)
class Late(Event):
    """News of an earlier `Shell` that was left running: a notification, or its output fetched."""

    id: str
    output: str = ""  # what it has printed since
    exit_code: int | None = None
    is_poll: bool = False  # the same call, waited for


@dataclass(kw_only=True)
class Edit(Event):
    """An edit tool's change to one file, which was applied."""

    path: str
    old: str | None = None  # the text replaced, where it is known
    new: str | None = None
    is_deletion: bool = False


@dataclass(kw_only=True)
class Tool(Event):
    """Any other tool call: a file read, a browser, a request, a subagent's start."""

    name: str  # "Agent" for a subagent's report, whatever the client calls it
    target: str = ""  # its path or address
    output: str = ""


def located(events: Iterable[Event], at: Event) -> Iterator[Event]:
    """Give events the place, time and agent of another."""
    for event in events:
        vars(event).update(vars(at))
        yield event


@dataclass
class Session:
    client: str
    file: str
    id: str
    project: str  # the folder in which it began; if empty, `--project` never selects the session
    events: Iterable[Event]  # in order, read once; a subagent's come where the parent learned of them
    skipped: dict[str, int] = field(default_factory=dict)  # lines by cause, complete once `events` is spent
