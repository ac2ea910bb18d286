"""The parts of the Dask backend that need no cluster."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from toys import awkward, is_ready

from distmb.runtime.cluster import backlog, parcel, remote
from distmb.runtime.tasks import Outcome

dtypes = st.sampled_from(["?", "i1", "i2", ">i4", "u8", "f4", "f8", "U3"])


@given(st.lists(arrays.arrays(dtypes, arrays.array_shapes(min_side=0)), max_size=4))
def test_arrays_arrive_whole_and_ready_in_bounded_blocks(originals):
    originals = [awkward(array) for array in originals] + [array[::2] for array in originals]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parcel, "BLOCK_BYTES", 50)
        patch.setattr(parcel, "SMALL_BYTES", 20)
        sent = parcel.Parcel(originals)
        arrival = parcel.Arrival(sent.sizes)
        for block in sent.blocks():
            assert sum(len(piece) for *_, piece in block) <= 50
            arrival.add(block)
    assert arrival.open() is arrival.open()
    for loaded in (arrival.open(), pickle.loads(parcel.dumps(originals))):
        for array, original in zip(loaded, originals, strict=True):
            np.testing.assert_array_equal(array, original, strict=True)
            assert is_ready(array)


def test_a_large_read_only_array_is_copied_at_neither_end():
    original = np.arange(100_000)
    original.flags.writeable = False
    sent = parcel.Parcel(original)
    arrival = parcel.Arrival(sent.sizes)
    frame = arrival._frames[1]
    for block in sent.blocks():
        arrival.add(block)
    assert np.shares_memory(np.asarray(sent._frames[1]), original)
    assert np.shares_memory(arrival.open(), frame)


def test_a_batch_hands_back_its_rest_when_long_or_unwanted(monkeypatch):
    def done(task):
        monkeypatch.setattr(remote, "runs", {"run": {}})
        call = parcel.Parcel((task, []))
        remote.receive("run", call.number, call.sizes, [], next(call.blocks()))
        entries = parcel.dumps(list(enumerate("abc")))
        return len(pickle.loads(remote.run_batch("run", call.number, entries)))

    assert done(tuple) == 3
    assert done(lambda _: remote.close_run("run")) == 1
    monkeypatch.setattr(remote, "BATCH_LIMIT", -1)
    assert done(tuple) == 1


def batch_sizes(count, pace, width):
    work, sizes = backlog.Backlog(list(enumerate(range(count)))), []
    while work.waiting:
        batch = work.take(width)
        work.settle(batch, [Outcome(at, (), pace) for at, _ in batch])
        sizes.append(len(batch))
    assert (sum(sizes), work.unfinished) == (count, 0)
    return sizes


def test_quick_items_travel_together_and_slow_ones_alone():
    assert len(batch_sizes(1000, 1e-5, 2)) < 15
    assert set(batch_sizes(100, 1.0, 2)[1:]) == {1}
    sizes = batch_sizes(5000, 0.01, 2)
    assert max(sizes[1:]) <= 76
    assert sizes[-1] <= 10
