"""A real Dask cluster in this process, whose only worker is lost. tests/engine/mutation runs whole shards."""

import pytest

from couldfail.core.errors import UserError
from couldfail.engine.pipeline import cluster


def echo(parcel, words, python):
    return f"{parcel} {words[0]}"


@pytest.fixture
def lose_the_worker(monkeypatch, tmp_path):
    """Run two shards, of which the worker is lost before it has any."""
    import distributed

    monkeypatch.setattr(cluster, "run_shard", echo)
    monkeypatch.setattr(cluster, "_LOOK_SECONDS", 0.02)
    settings = {"processes": False, "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=1, **settings) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):

        def run(*, restarts):
            workers = cluster._fit_workers(client, None)
            local.scale(0)
            local.sync(local._correct_state)
            local.scale(int(restarts))
            return sorted(cluster._results(client, workers, None, "shard", [["1"], ["2"]]))

        yield run


def test_shards_run_on_a_worker_that_restarts_at_a_new_address(lose_the_worker):
    assert lose_the_worker(restarts=True) == ["shard 1", "shard 2"]


def test_a_cluster_that_stays_empty_is_an_error(lose_the_worker, monkeypatch):
    monkeypatch.setattr(cluster, "RESTART_SECONDS", 0.1)
    with pytest.raises(UserError, match="all workers were lost"):
        lose_the_worker(restarts=False)
