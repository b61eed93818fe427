import os

from couldfail.probe import effects


def seen(event, *args):
    return list(effects._READERS[event](args))


def test_a_driver_counts_only_if_it_is_installed(tmp_path, monkeypatch):
    (tmp_path / "ibm_db.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert seen("import", "ibm_db") == [("driver", "ibm_db")]
    assert seen("import", "aerospike") == []


def test_nothing_is_written_in_a_folder_that_does_not_exist(tmp_path):
    possible, impossible = str(tmp_path.resolve() / "a.db"), str(tmp_path / "no/a.db")
    assert (
        seen("sqlite3.connect", possible) == seen("open", possible, "w", os.O_WRONLY) == [("write", possible)]
    )
    assert seen("sqlite3.connect", impossible) == seen("open", impossible, "w", os.O_WRONLY) == []
