"""Where Dask's own way fails a run. If one of these stops holding, distmb can drop its remedy."""

import time

import dask
import numpy as np
import pytest
from distributed import Client, get_worker, wait
from rig import pause, threaded_cluster
from toys import until


@pytest.fixture
def client():
    with (
        dask.config.set({"distributed.scheduler.work-stealing-interval": "50ms"}),
        threaded_cluster(2) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_few_tasks_all_go_to_the_worker_that_holds_their_input(client):
    """Hence `Replicas`."""
    data = client.submit(np.ones, 9)
    wait(data)
    places = client.map(lambda *_: get_worker().address, [data] * 2, range(2))
    assert len(set(client.gather(places))) == 1


def test_replicas_are_dropped_as_soon_as_no_task_needs_them(client):
    """Hence `KeepShared`."""
    data = client.submit(np.ones, 9)
    wait([client.submit(len, data, workers=[w], pure=False) for w in client.nthreads()])
    client.amm.run_once()
    assert until(lambda: len(client.who_has([data])[data.key]) == 1, 10)


def test_the_next_task_of_a_paused_worker_is_never_stolen(client):
    """Hence `Workers.stuck_keys`."""
    tasks = client.map(time.sleep, [0.5] * 4, pure=False)
    worker = client.cluster.workers[0]
    until(lambda: worker.state.executing_count)
    pause(worker)
    until(lambda: sum(task.done() for task in tasks) == 3)
    with pytest.raises(TimeoutError):
        wait(tasks, timeout=0.5)
