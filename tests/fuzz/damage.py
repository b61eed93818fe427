"""Seeded damage to valid input. FUZZ_SCALE=100 makes every run a hundred times as long."""

import json
import os
import random
import re

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
JUNK = (
    *"\n\n\r\t\0 ,;:|&\"'`{}[]()<>=#*/\\@!$%-.?\x1b\x0c\ufeff²é😀",
    *("", "", "../", "$(", "${", "\n- ", "&a [*a]", "1e999", "nan", "-1", "9" * 5000, "a" * 300, "[" * 2000),
)
VALUES = (
    *(None, True, 0, -1, 1.5, 10**30, float("inf"), float("nan"), "", "x", "\0", "\ud800", "²", "a/" * 3000),
    *(
        [],
        {},
        [1],
        [[]],
        [None],
        [{}],
        {"type": []},
        {"x": {}},
        "[" * 2000,
        "9" * 5000,
        "0001-01-01T00:00:00",
    ),
)


def _damaged(text, chance):
    tokens = re.findall(r"\w+|\s+|.", text)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(tokens) + 1)
        other = chance.randrange(len(tokens) + 1)
        put = chance.choice([[chance.choice(JUNK)], [], tokens[other : other + chance.randint(1, 6)]])
        tokens[at : at + chance.choice([0, 1, 1, 2, 5])] = put
    return "".join(tokens)


def _twisted(value, chance):
    """The same, with one value somewhere inside it of another shape."""
    if isinstance(value, dict | list) and value and chance.random() < 0.85:
        key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value = value.copy()
        if chance.random() < 0.1:
            del value[key]
        else:
            value[key] = _twisted(value[key], chance)
        return value
    if isinstance(value, str) and value.startswith('{"') and chance.random() < 0.5:
        return json.dumps(_twisted(json.loads(value), chance))
    return (
        _damaged(value, chance) if isinstance(value, str) and chance.random() < 0.5 else chance.choice(VALUES)
    )


def _survives(read, samples, rounds, spoil):
    chance, samples = random.Random(0), list(samples)
    for _ in range(rounds * SCALE):
        given = spoil(chance.choice(samples), chance)
        try:
            read(given)
        except Exception as error:
            error.add_note(f"given {given!a:.3000}")
            raise
    return rounds > 0 and bool(samples)


def survives_text(read, samples, rounds):
    return _survives(read, samples, rounds, _damaged)


def survives_values(read, samples, rounds):
    return _survives(read, samples, rounds, _twisted)


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in (rows if isinstance(rows, list) else [rows]))
