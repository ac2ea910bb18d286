"""Tables that are already in memory, or that Dask computes."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from distmb.data.files.lazy import LazyTable, Packed
from distmb.data.files.matrix import Matrix


def is_dask_frame(source: Any) -> bool:
    return hasattr(type(source), "to_delayed") and hasattr(source, "columns")


def from_memory(source: Any) -> pd.DataFrame | LazyTable:
    """Each kind is told by its methods, so that no library is imported just to ask."""
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, np.ndarray | list | dict):
        return pd.DataFrame(source, copy=False if isinstance(source, np.ndarray) else None)
    if isinstance(source, Packed) or is_dask_frame(source):
        from distmb.data.files.parquet import spool

        return spool(source)
    if hasattr(source, "var_names") and hasattr(source, "obs_names"):
        from distmb.data.files.genes import from_anndata

        return from_anndata(source)
    if hasattr(source, "tocsc"):  # One of SciPy's sparse arrays.
        return Matrix(source)
    for method in "compute", "collect":  # A Dask array, or lazy Polars.
        if hasattr(type(source), method):
            return from_memory(getattr(source, method)())
    if hasattr(source, "columns") and hasattr(source, "to_pandas"):
        return source.to_pandas()
    if hasattr(source, "__arrow_c_stream__") and not isinstance(source, pd.Series):
        return pa.table(source).to_pandas()
    raise ValueError("pass a path, a pandas, Polars or Arrow table, or a two-dimensional array")
