"""A table whose columns are read on demand."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import pandas as pd


class Packed(NamedTuple):
    """A Dask DataFrame once it is computed: each partition as the bytes of a compressed file."""

    partitions: list[np.ndarray]


class LazyTable(ABC):
    """What a reader gives in place of a DataFrame, where the whole might not fit in memory."""

    names: list[str]
    rows: int

    @abstractmethod
    def read(self, positions: np.ndarray) -> pd.DataFrame:
        """These columns, with the rows numbered from 0."""

    @abstractmethod
    def pieces(self, positions: np.ndarray) -> list[np.ndarray]:
        """The columns in groups of a size that suits `read`."""

    @abstractmethod
    def index(self) -> pd.Index:
        """The rows' labels or timestamps."""

    @abstractmethod
    def close(self) -> None:
        """Give up any file that is held."""

    def whole(self) -> pd.DataFrame:
        return self.read(np.arange(len(self.names))).set_axis(self.index())
