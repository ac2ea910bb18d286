"""The parts of the Dask backend that need no cluster."""

import pickle

import numpy as np
import pytest
from dask.sizeof import sizeof
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from toys import awkward, is_ready

from distmb.runtime.cluster import batches, serialize

dtypes = st.sampled_from(["?", "i1", "i2", ">i4", "u8", "f4", "f8", "U3"])


def delivered(pickled):
    """A copy as Dask may deliver it, with each buffer at an odd address."""
    buffers = []
    header = pickle.dumps(pickled, 5, buffer_callback=buffers.append)
    shifted = [memoryview(bytearray(b"\0" + buffer.raw()))[1:] for buffer in buffers]
    return pickle.loads(header, buffers=shifted)


@given(st.lists(arrays.arrays(dtypes, arrays.array_shapes(min_side=0)), max_size=4))
def test_arrays_arrive_whole_and_ready(originals):
    originals = [awkward(array.copy()) for array in originals] + [array[::2] for array in originals]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(serialize, "LARGE_BYTES", 20)
        arrived = delivered(serialize.Pickled.of(originals))
    assert arrived.load() is arrived.load()
    passed_on = delivered(arrived)
    for loaded in arrived.load(), passed_on.load(), pickle.loads(serialize.dumps(originals)):
        for array, original in zip(loaded, originals, strict=True):
            np.testing.assert_array_equal(array, original)
            assert array.dtype == original.dtype
            assert is_ready(array)


def test_a_large_array_is_not_copied_and_dask_knows_its_size():
    original = np.zeros(400_000, np.int16)
    pickled = serialize.Pickled.of(original)
    assert np.shares_memory(pickled.load(), original)
    assert original.nbytes < sizeof(pickled) < 1.01 * original.nbytes


def batch_sizes(count, item_seconds, threads):
    entries = list(enumerate(range(count)))
    made = batches.make_batches(entries, threads, item_seconds)
    assert sorted(entry for batch in made for entry in batch.entries) == entries
    return [len(batch.entries) for batch in made]


def test_quick_items_travel_together_and_slow_ones_alone():
    assert batch_sizes(1000, 1e-5, 2) == [1000]
    assert set(batch_sizes(100, 1.0, 2)) == {1}
    sizes = batch_sizes(5000, 0.01, 2)
    assert sizes == sorted(sizes, reverse=True)
    assert (sizes[0], sizes[-2]) == (50, 3)


def test_items_of_unknown_length_reach_every_thread():
    assert batch_sizes(100, None, 128) == [1] * 100
    assert len(batch_sizes(20_000, None, 128)) == 128


def test_a_short_map_gets_no_more_batches_from_more_threads():
    assert len(batch_sizes(2000, 0.001, 1024)) == len(batch_sizes(2000, 0.001, 128)) == 45


@pytest.mark.parametrize(
    ("extreme", "width"), [(127, 1), (-128, 1), (128, 2), (-(2**31), 4), (2**62, 8)]
)
def test_whole_numbers_travel_narrow_and_arrive_wide(extreme, width):
    array = np.zeros((2, 5000), np.int64).T
    array[7] = extreme
    pickled = serialize.Pickled.of(array)
    assert pickled.nbytes < array.size * width + 500
    assert pickled.load().dtype == np.int64
    assert pickled.load().flags.c_contiguous
    assert np.array_equal(pickled.load(), array)
