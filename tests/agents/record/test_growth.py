"""The record, and the work of reading it, grow with the changes and not with the tree or the history."""

import contextlib
import os
import random
import time

import pytest

from couldfail.agents.record import fingerprints, hashes
from couldfail.agents.record.fingerprints import Comparer, Fingerprint
from couldfail.agents.record.store import Store
from couldfail.agents.record.trie import Trie
from couldfail.core import own_files
from couldfail.system import repo_paths

SAMPLES = {f"samples/{number}.json": f"{number:040}" for number in range(3000)}


@pytest.fixture
def store(tmp_path):
    with contextlib.closing(Store(str(tmp_path))) as store:
        yield store


def edit(store, session, number):
    store.add(
        "claude", session, "/a", "prompt", {}, Fingerprint.from_files("", SAMPLES | {"calc.py": str(number)})
    )


def stored_bytes(store):
    tables = {"nodes": "body", "states": "body", "events": "data"}
    return sum(store._rows(f"SELECT total(length({key})) FROM {name}")[0][0] for name, key in tables.items())


def test_two_tries_differ_where_their_tables_do():
    chance = random.Random(1)
    for _ in range(40):
        one, two = (
            {f"{n}\udcff": chance.random() < 0.02 for n in range(chance.choice([0, 32, 33, 600]))}
            for _ in "ab"
        )
        expected = {key for key in one | two if one.get(key) != two.get(key)}
        assert sorted(Trie.from_table(one).differing(trie := Trie.from_table(two))) == sorted(expected)
        assert trie.table() == two
        assert all(trie.get(key) == two.get(key) for key in one)


def test_an_edit_or_a_new_session_does_not_store_the_untracked_files_again(store):
    edit(store, "first", 0)
    store.add("claude", "first", "/a", "frozen", SAMPLES)
    before = stored_bytes(store)
    edit(store, "second", 1)
    store.add("claude", "second", "/a", "frozen", SAMPLES)
    assert stored_bytes(store) - before < 3000
    assert store.entries(session="second", kind="frozen")[0].data == SAMPLES


def test_a_comparison_reads_only_what_differs(store):
    edit(store, "s", 0), edit(store, "s", 1)
    assert Comparer("/a").changed(*map(store.state, store.entries())) == ["calc.py"]
    assert len(store._nodes) <= 6


def test_pruning_drops_the_nodes_that_nothing_else_uses(store):
    store.add("claude", "old", "/a", "prompt", {}, Fingerprint.from_files("", dict.fromkeys(SAMPLES, "old")))
    before, moment = stored_bytes(store), time.time()
    edit(store, "new", 1)
    store.add("claude", "new", "/a", "frozen", frozen := dict.fromkeys(SAMPLES, "new"))
    kept = stored_bytes(store) - before
    assert (store.prune(moment), stored_bytes(store)) == (1, kept)
    prompt, entry = store.entries()
    assert (store.state(prompt).files.table(), entry.data) == (SAMPLES | {"calc.py": "1"}, frozen)


def test_what_a_hook_asks_is_found_without_a_pass_over_the_history(store):
    for number in range(500):
        store.add("claude", "", "/a", "notice", {})
        store.add("claude", str(number), "/a", "notice", {})
    steps = []
    store._db.set_progress_handler(lambda: steps.append(1), 1)
    found = [
        store.entries(session="7"),
        store.entries(session="7", kind="notice"),
        store.entries(998, session=""),
        store.entries(999, kind="notice"),
        store.latest("notice", 1),
        store.entries(kind="settled"),
    ]
    assert ([len(each) for each in found], len(steps) < 500) == ([1, 1, 1, 1, 1, 0], True)


def test_an_untracked_file_is_read_once_until_it_changes(calc, tmp_path, monkeypatch):
    monkeypatch.setattr(hashes, "_SETTLED_NS", 0)
    place, file = repo_paths.around(str(calc.root), str(tmp_path / "data")), calc.root / "notes.txt"
    file.write_bytes(bytes(10))
    first, status = fingerprints.take(place), file.stat()
    with monkeypatch.context() as patch:
        patch.setattr(fingerprints, "open", None, raising=False)
        patch.setattr(own_files, "open", None, raising=False)
        assert fingerprints.take(place).id == first.id
    while file.stat().st_ctime_ns == status.st_ctime_ns:
        file.write_bytes(b"1" * 10)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Comparer(place.root).changed(first, fingerprints.take(place)) == ["notes.txt"]
