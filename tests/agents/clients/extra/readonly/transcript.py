"""The smallest client: each line of a transcript holds one message of the agent's."""

from pathlib import Path

from couldfail.agents.clients.events import Message, Session
from couldfail.agents.clients.lines import Row, rows


def folders() -> list[Path]:
    return []


def recognises(row: Row) -> bool:
    return "said" in row


def is_part_of_another(file: Path) -> bool:
    return False


def read(file: Path) -> Session:
    skipped: dict[str, int] = {}
    events = [Message(text=row["said"], line=line, is_final=True) for line, row in rows(file, skipped)]
    return Session("readonly", str(file), id=file.stem, project="", events=events, skipped=skipped)
