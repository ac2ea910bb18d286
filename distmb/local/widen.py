"""Look beyond a variable's candidates for parents that would raise its score."""

from __future__ import annotations

import numpy as np

from distmb.jit import kernel


@kernel
def mark_descendants(
    start: np.ndarray, children: np.ndarray, v: int, marked: np.ndarray, found: np.ndarray
) -> int:
    """Mark v and its descendants, list them in `found`, and return their number."""
    marked[v], found[0] = True, v
    done, count = 0, 1
    while done < count:
        for link in range(start[found[done]], start[found[done] + 1]):
            if not marked[children[link]]:
                marked[children[link]], found[count] = True, children[link]
                count += 1
        done += 1
    return count
