"""Tables of rows, such as samples and predictions, as files."""

from __future__ import annotations

import gzip
import io

import numpy as np
import pandas as pd

from distmb.data.files.spreadsheet import write_csv

TABLES = (".csv", ".csv.gz", ".parquet")


def csv_bytes(frame: pd.DataFrame) -> bytes:
    write_csv(frame, stream := io.StringIO(newline=""))
    return stream.getvalue().encode()


def table_bytes(frame: pd.DataFrame, format: str) -> bytes:
    if format == ".parquet":
        # Parquet wants one plain type a column, so mixed levels and intervals become words.
        mixed = [name for name, column in frame.items() if _is_mixed(column)]
        # By way of objects, since pandas 2 cannot make words of categories that are tuples.
        frame = frame.astype(dict.fromkeys(mixed, object)).astype(dict.fromkeys(mixed, "string"))
        return frame.to_parquet(index=False)
    content = csv_bytes(frame)
    return gzip.compress(content, 1, mtime=0) if format == ".csv.gz" else content


def _is_mixed(column: pd.Series) -> bool:
    dtype = getattr(column.dtype, "categories", column).dtype
    return dtype == np.dtype(object) or isinstance(dtype, pd.IntervalDtype | pd.PeriodDtype)
