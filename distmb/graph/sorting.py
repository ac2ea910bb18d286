"""Orderings that the compiled searches keep in arrays of their own."""

from __future__ import annotations

import numpy as np

from distmb.jit import helper


@helper
def sort_descending(items: np.ndarray, keys: np.ndarray) -> None:
    """Sort items by `keys[item]`, stably. By insertion, since they come nearly sorted."""
    for i in range(1, len(items)):
        item, at = items[i], i
        while at and keys[items[at - 1]] < keys[item]:
            items[at] = items[at - 1]
            at -= 1
        items[at] = item


@helper
def heap_push(heap: np.ndarray, size: int, item: int, keys: np.ndarray) -> None:
    while size and keys[heap[(size - 1) // 2]] < keys[item]:
        heap[size] = heap[(size - 1) // 2]
        size = (size - 1) // 2
    heap[size] = item


@helper
def heap_pop(heap: np.ndarray, size: int, keys: np.ndarray) -> int:
    """Remove and return the item with the largest key."""
    top, last = heap[0], heap[size - 1]
    at = 0
    while 2 * at + 2 < size:
        child = 2 * at + 1
        child += keys[heap[child + 1]] > keys[heap[child]]
        if keys[heap[child]] <= keys[last]:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = last
    return top
