"""Proposes programs near a given one. A value keeps its type, unless its parameter is known to take another."""

from __future__ import annotations

import re
from datetime import date, timedelta
from random import Random

from .programs import Node, Slot, replaced, value, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_SEQUENCES = ("list", "set", "dict")
_TOKEN = re.compile(r"\d+|[^\W\d]+|\s+|.", re.DOTALL)
_LONGEST = 200
# What these count is never negative, unless a test says so.
_COUNTS = re.compile(
    r"(?i)^[nk]$|^(n|num|max|min|per)_|count|size|len|width|height|limit|page|quantit|qty|times|age$|depth|weight"
    r"|capacity|seconds|minutes|hours|attempt|retries|digits|places|percent|price|rate|parts|window|nights|bytes"
)


class Varier:
    """`constants` come from both versions of the code, and the seeds add the tests' own values.

    With `goes_far`, it also tries huge and tiny numbers. Between old and new, those would show mere rounding.
    """

    def __init__(self, seeds: list[Node], constants: Iterable[Any], *, goes_far: bool) -> None:
        self.goes_far = goes_far
        self.random = Random(0)
        self.seen: dict[str, list[Node]] = {}  # by parameter
        literals = list(constants)
        for _, node, slot in (each for seed in seeds for each in walk(seed)):
            if (
                node.kind == "argument"
                and slot.name
                and node.items
                and node.items[0] not in self.seen.get(slot.name, ())
            ):
                self.seen.setdefault(slot.name, []).append(node.items[0])
            elif node.kind == "value":
                literals.append(node.label)
        steps = (step.items[0] for seed in seeds for step in seed.items)
        self.methods = list(dict.fromkeys(each for each in steps if _receiver(each)))[:30]
        self.numbers = list(dict.fromkeys(each for each in literals if type(each) in (int, float)))[:60]
        self.texts = list(
            dict.fromkeys(each for each in literals if type(each) is str and 0 < len(each) < 40)
        )[:60]

    def edges(self, program: Node) -> Iterator[Node]:
        """Every program that differs in one place, by a value that often matters. The likeliest of each come first."""
        places = [
            (path, self._edges(node, slot)) for path, node, slot in walk(program) if _is_open(node, slot)
        ]
        for rank in range(max((len(options) for _, options in places), default=0)):
            yield from (
                replaced(program, path, options[rank]) for path, options in places[:40] if rank < len(options)
            )

    def nearby(self, program: Node) -> Node:
        for _ in range(self.random.choice((1, 1, 2, 2, 3, 4))):
            if (
                self.methods
                and program.kind == "program"
                and len(program.items) < 12
                and self.random.random() < 0.3
            ):
                program = self._with_another_step(program)
            elif places := [each for each in walk(program) if _is_open(*each[1:])]:
                path, node, slot = self.random.choice(places)
                program = replaced(program, path, self._any(node, slot))
        return program

    def _with_another_step(self, program: Node) -> Node:
        """Call one of the tests' methods once more, somewhere after the object was made."""
        steps, call = list(program.items), self.random.choice(self.methods)
        owner = self.random.choice(
            [n for n, step in enumerate(steps) if not n or step.label[1] != "result"] * 3 + [len(steps) - 1]
        )
        call = replaced(call, _receiver(call), Node("ref", steps[owner].label[0]))
        number = max(step.label[0] for step in steps) + 1
        steps.insert(self.random.randint(owner + 1, len(steps)), Node("step", (number, "result"), (call,)))
        return program.with_items(steps)

    def _edges(self, node: Node, slot: Slot) -> list[Node]:
        if node.kind == "value":
            return [value(each) for each in self._scalars(node.label, slot)]
        items = node.items
        if node.kind == "argument":
            seen = self.seen.get(slot.name, [])[:6]
            options = [(each,) for each in (*(() if slot.is_guessed and seen else slot.options), *seen)]
            if not items and not slot.is_closed:
                options += [(each,) for (sample,) in options[:2] for each in self._edges(sample, slot)[:4]]
            return [node.with_items(each) for each in (*options, *[()] * slot.is_optional) if each != items]
        if _is_a_date(node):
            return [
                _on_day(node, day) for day in _days_near(date(*(each.items[0].label for each in items[1:4])))
            ]
        if node.kind == "program":
            repeats = (node.with_items((*items[: n + 1], *items[n:])) for n in range(len(items)))
            return [*repeats, *(node.with_items(_without(items, n)) for n in range(len(items) - 1))][:10] * (
                len(items) > 1
            )
        shapes = [
            (),
            items[:1],
            items[::-1],
            (*items, *items[:1]),
            items[:-1],
            items[1:],
            items[-1:] * 2,
            items * 2,
        ]
        return [node.with_items(each) for each in shapes if each != items] if node.kind in _SEQUENCES else []

    def _scalars(self, old: Any, slot: Slot) -> list[Any]:
        kind = type(old)
        if kind is bool:
            return [not old]
        if kind is bytes:
            return [b"", old[:1], old * 2, old + b"\xff"]
        if kind is str:
            return self._text_edges(old, slot)
        if kind not in (int, float):
            return []
        near = [each + step for step in (0, 1, -1) for each in self.numbers[:15]]
        options = [0, 1, -1, old + 1, old - 1, 2, -old, *near, old * 2, 10, 100, 1000, 5, 3]
        if kind is float or value(0.5) in slot.options:
            options = [*map(kind, options[:3]), 0.5, old + 0.5, 2.5, *options[3:], old + 0.01, 0.125, -0.5]
        options = [
            float(each) if kind is float else each
            for each in options
            if kind is float or value(0.5) in slot.options or type(each) is int
        ]
        return [
            each
            for each in dict.fromkeys(options)
            if each != old and (each >= 0 or self._may_be_negative(old, slot))
        ]

    def _may_be_negative(self, old: float, slot: Slot) -> bool:
        given = (each.label for each in self.seen.get(slot.name, ()) if type(each.label) in (int, float))
        return old < 0 or not _COUNTS.search(slot.name) or any(each < 0 for each in given)

    def _text_edges(self, old: str, slot: Slot) -> list[str]:
        if slot.name == "Decimal":
            return (
                [*map(str, self._scalars(float(old), Slot("amount"))), "0.005", "2.675"]
                if _is_number(old)
                else []
            )
        options = [
            "",
            old.upper(),
            f" {old} ",
            old[:1],
            old + old,
            old.lower(),
            " ",
            old[:-1],
            old[1:],
            old + "\n",
        ]
        for mark in list(dict.fromkeys(re.findall(r"[\W_]", old)))[:3]:
            options += [
                old.replace(mark, mark * 2, 1),
                old + mark,
                mark + old,
                old + mark + old,
                old.replace(mark, ""),
            ]
        for found in list(re.finditer(r"\d+", old))[:3]:
            numbers = ("0", "1", str(int(found[0]) + 1), "10", "0" + found[0], "-" + found[0])
            options += (old[: found.start()] + each + old[found.end() :] for each in numbers)
        options += [
            old + "1",
            old + "é",
            old.replace(" ", "\t"),
            old + "'s",
            old + "_a",
            old.replace("\n", "\r\n"),
        ]
        options += (each for text in self.texts[:12] for each in (text, old + text, text + old))
        options += (one + other[cut:] for one in self.texts[:4] for other in self.texts[:4] for cut in (0, 1))
        return [each for each in dict.fromkeys(options) if each != old]

    def _any(self, node: Node, slot: Slot) -> Node:
        random, old = self.random, node.label
        if self.goes_far and node.kind == "value" and type(old) in (int, float) and random.random() < 0.2:
            exponent = int(random.choice([*self.numbers, 3])) % 40 + random.randint(-3, 3)
            return value(type(old)(random.choice((1, 0.9999, 0.99999, 1.5)) * 10.0**exponent))
        if random.random() < 0.7:
            if node.kind == "value" and type(old) is str and slot.name != "Decimal":
                return value(self._other_text(old)[: _LONGEST + len(old)])
            if node.kind == "value" and type(old) is int:
                number = self._other_number(old)
                return value(number if self._may_be_negative(old, slot) else abs(number))
            if node.kind == "value" and type(old) is float:
                return value(round(abs(old) * random.uniform(0, 3) + random.random(), random.randint(0, 3)))
            if node.kind in _SEQUENCES and 0 < len(node.items) < 12:
                items = list(node.items)
                items.insert(random.randint(0, len(items)), self.nearby(random.choice(items)))
                return node.with_items(random.sample(items, len(items)) if random.random() < 0.2 else items)
        return random.choice(self._edges(node, slot) or [node])

    def _other_number(self, old: int) -> int:
        random = self.random
        constant = int(random.choice(self.numbers or [1]))
        return random.choice(
            [
                *(
                    random.randint(0, 10),
                    random.randint(0, 10),
                    random.randint(0, 100),
                    random.randint(0, 2 * abs(old)),
                ),
                *(
                    old + random.randint(-3, 3),
                    constant + random.randint(-1, 1),
                    constant * random.randint(1, 20),
                ),
                random.randint(0, 10 ** random.randint(3, 9)),
            ]
        )

    def _other_text(self, old: str) -> str:
        random, tokens = self.random, _TOKEN.findall(old)
        numbers = [n for n, token in enumerate(tokens) if token.isdecimal() and len(token) < 30]
        if numbers and random.random() < 0.7:
            for n in numbers if random.random() < 0.3 else [random.choice(numbers)]:
                is_copied = random.random() < 0.2
                tokens[n] = (
                    tokens[random.choice(numbers)]
                    if is_copied
                    else str(abs(self._other_number(int(tokens[n]))))
                )
            return "".join(tokens)
        parts = tokens if random.random() < 0.3 else list(old)
        alphabet = parts or ["a"]
        if random.random() < 0.15:
            return "".join(random.choices(alphabet, k=random.choice((len(parts), random.randint(1, 10)))))
        at, text = random.randint(0, len(parts)), random.choice(self.texts or ["a"])
        own, here = random.choice(alphabet), "".join(parts[at : at + 1])
        others = (text, text[1:], random.choice(text), random.choice("aZz09 _-.,/'\t\né\u0301"))
        new = random.choice([own, own * random.randint(1, 8), "", "", here.swapcase(), *others])
        parts[at : at + random.choice((0, 1, 1, 2))] = [new]
        return "".join(parts)


def simpler(program: Node) -> Iterator[Node]:
    """Smaller programs, the boldest cuts first. Values stay near the tests' own, as those read best."""
    for path, node, slot in walk(program):
        items, options = node.items, []
        if node.kind in (*_SEQUENCES, "program"):
            halves = [items[: len(items) // 2], items[len(items) // 2 :]] * (len(items) > 3)
            cuts = [*halves, *(_without(items, n) for n in range(min(len(items), 12)))]
            options = [node.with_items(each) for each in cuts if each or node.kind != "program"]
        elif node.kind == "argument" and items and slot.is_optional:
            options = [node.with_items(())]
        elif node.kind == "value" and not slot.is_closed:
            options = [value(each) for each in _smaller(node.label)]
        yield from (replaced(program, path, each) for each in options)


def _smaller(old: Any) -> list[Any]:
    if type(old) is str and len(old) > 3:
        tokens = _TOKEN.findall(old)
        cuts = [
            tokens[: len(tokens) // 2],
            tokens[len(tokens) // 2 :],
            *(_without(tokens, n) for n in range(min(len(tokens), 16))),
        ]
        return [each for each in (*map("".join, cuts), old[: len(old) // 2]) if 0 < len(each) < len(old)]
    if type(old) in (int, float):
        options = (1, 10, 100, int(old), round(old, 1), int(old) // 10)
        return [type(old)(each) for each in options if each and len(str(type(old)(each))) < len(str(old))]
    return []


def _without(items: Any, index: int) -> Any:
    return items[:index] + items[index + 1 :]


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d{1,12}(\.\d*)?", text))


def _receiver(expression: Node) -> tuple[int, ...]:
    """The place of the object whose method an expression calls. Empty if it calls none."""
    return next((path for path, node, _ in walk(expression) if node.kind == "ref" and not any(path)), ())


def _is_a_date(node: Node) -> bool:
    return node.kind == "call" and node.items[0].label in (("datetime", "date"), ("datetime", "datetime"))


def _days_near(day: date) -> list[date]:
    if not 100 < day.year < 9000:
        return []
    month, leap = day.replace(day=1), day.year // 4 * 4
    ends = [
        month - timedelta(1),
        month,
        date(day.year, 12, 31),
        date(day.year + 1, 1, 1),
        date(leap, 3, 1) - timedelta(1),
    ]
    return [
        day + timedelta(1),
        day - timedelta(1),
        *ends,
        *(day + timedelta(n) for n in (2, 3, 4, 5, 30, 365, -365)),
    ]


def _on_day(node: Node, day: date) -> Node:
    parts = (each.with_items([value(n)]) for each, n in zip(node.items[1:], (day.year, day.month, day.day)))
    return node.with_items([node.items[0], *parts, *node.items[4:]])


def _is_open(node: Node, slot: Slot) -> bool:
    if node.kind in ("argument", "program"):
        return node.kind == "program" or bool(slot.name)
    return (node.kind == "value" or node.kind in _SEQUENCES or _is_a_date(node)) and not slot.is_closed
