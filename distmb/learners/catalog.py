"""The whole-network learners, by the names that users give."""

from __future__ import annotations

from collections.abc import Callable

from distmb.learners.hybrid import hybrid
from distmb.learners.ibn_mb import ibn_mb
from distmb.learners.pc_stable import pc_stable
from distmb.learners.run import Learned

# Each is called as `learner(run, alpha, **its own keyword-only options)`.
LEARNERS: dict[str, Callable[..., Learned]] = {
    "hybrid": hybrid,
    "ibn-mb": ibn_mb,
    "pc-stable": pc_stable,
}
