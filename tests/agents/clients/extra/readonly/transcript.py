from couldfail.agents.clients.events import Message, Session
from couldfail.agents.clients.lines import rows


def folders():
    return []


def recognises(row):
    return "said" in row


def is_part_of_another(file):
    return False


def read(file):
    events = [Message(text=row["said"], line=line, is_final=True) for line, row in rows(file, {})]
    return Session("readonly", str(file), "", "", events)
