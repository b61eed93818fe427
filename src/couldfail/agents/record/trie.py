"""A large table, cut into small nodes that are named by their hash.

Two tables that differ in a few keys share all their other nodes. So the record stores only what is new, and
a comparison reads only what differs.
"""

from __future__ import annotations

import hashlib
import json
import zlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Node = dict[str, Any] | list[str]  # a leaf holds entries, and a branch the names of its 16 children
    Root = dict[str, Any] | str  # a small table itself, or the name of a node

LEAF_ENTRIES = 32
_LEVELS = 8  # each takes four bits of a key's checksum


def name_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def _child(key: str, level: int) -> int:
    return zlib.crc32(key.encode(errors="surrogatepass")) >> 4 * level & 15


class Trie:
    def __init__(self, root: Root, load: Callable[[str], Node]) -> None:
        self.root, self._load = root, load
        self.texts: dict[str, str] = {}  # the nodes to store, by name; empty for a trie that was read

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> Trie:
        nodes: dict[str, Node] = {}
        trie = cls(table, nodes.__getitem__)

        def build(entries: dict[str, Any], level: int) -> str:
            node: Node = entries
            if len(entries) > LEAF_ENTRIES and level < _LEVELS:
                children: list[dict[str, Any]] = [{} for _ in range(16)]
                for key, value in entries.items():
                    children[_child(key, level)][key] = value
                node = [build(child, level + 1) for child in children]
            name = name_of(text := json.dumps(node, sort_keys=True))
            nodes[name], trie.texts[name] = node, text
            return name

        if len(table) > LEAF_ENTRIES:
            trie.root = build(table, 0)
        return trie

    def _node(self, root: Root) -> Node:
        return self._load(root) if isinstance(root, str) else root

    def get(self, key: str, default: Any = None) -> Any:
        node, level = self._node(self.root), 0
        while isinstance(node, list):
            node, level = self._load(node[_child(key, level)]), level + 1
        return node.get(key, default)

    def table(self) -> dict[str, Any]:
        return self._entries(self._node(self.root))

    def _entries(self, node: Node) -> dict[str, Any]:
        if isinstance(node, dict):
            return node
        return {key: value for name in node for key, value in self._entries(self._load(name)).items()}

    def differing(self, other: Trie) -> Iterator[str]:
        """The keys that only one of the two has, or that have two values."""
        waiting = [(self.root, other.root)]
        for mine, theirs in waiting:
            if mine == theirs:
                continue
            one, two = self._node(mine), other._node(theirs)
            if isinstance(one, list) and isinstance(two, list):
                waiting += zip(one, two, strict=True)
            else:
                old, new = self._entries(one), other._entries(two)
                yield from (key for key in old.keys() | new.keys() if old.get(key) != new.get(key))
