"""Read a file or an in-memory table as a pandas DataFrame."""

from __future__ import annotations

from os import PathLike
from typing import Any

import pandas as pd


def read_table(
    source: Any,
    *,
    transpose: bool = False,
    decimal: str | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
    missing: Any = (),
) -> pd.DataFrame:
    if isinstance(source, str | PathLike):
        name = str(source)
        source = (
            pd.read_parquet(name)
            if name.endswith(".parquet")
            else pd.read_csv(
                name,
                sep="\t" if ".tsv" in name else ",",
                keep_default_na=False,
                na_values=["", *missing],
            )
        )
    frame = source.to_pandas() if hasattr(source, "to_pandas") else pd.DataFrame(source)
    frame = frame.T if transpose else frame
    return frame.set_axis([str(name) for name in frame.columns.tolist()], axis=1)
