"""Tables stored in pieces: Parquet files, folders of them and Dask DataFrames.

A column's type and ranks depend on all of its cells, so the pieces are read a few columns at a
time, which columnar files make cheap. A Dask DataFrame is first computed into such files.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import feather


class Partitions:
    """Columns that are read on demand.

    One file is open at a time: the footers of wide files can outweigh their cells.
    """

    def __init__(self, folder: Path, files: Sequence[str], format: str) -> None:
        self._files = files
        self._open = partial(
            ds.dataset, format=format, partitioning="hive", partition_base_dir=str(folder)
        )
        self.rows = 0
        schema = self._open(files[:1]).schema
        for file in files:
            part = self._open([file])
            self.rows += part.count_rows()
            if odd := set(schema.names) ^ set(part.schema.names):
                raise ValueError(f"only one of {files[0]} and {file} has a column {min(odd)!r}")
            schema = pa.unify_schemas([schema, part.schema], promote_options="permissive")
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self._fields = {field.name: field for field in schema}
        self.names = [name for name in schema.names if name not in index]

    def read(self, names: Sequence[str]) -> pd.DataFrame:
        schema = pa.schema([self._fields[name] for name in names])
        parts = [self._open([file], schema=schema).to_table() for file in self._files]
        return pa.concat_tables(parts).to_pandas(date_as_object=False)


def open_parquet(path: Path) -> Partitions:
    path = path.absolute()
    files = [path] if path.is_file() else [f for f in path.rglob("*") if _is_part(f, path)]
    if not files:
        raise ValueError("the folder holds no Parquet files")
    return Partitions(
        path if path.is_dir() else path.parent, sorted(map(str, files), key=_natural), "parquet"
    )


def _is_part(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith(("_", ".")) for part in file.relative_to(folder).parts)
    return file.suffix.lower() in (".parquet", ".pq", ".parq", "") and file.is_file() and not hidden


def _natural(name: str) -> list[Any]:
    """So that part.2 comes before part.10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


@contextmanager
def spool(frame: Any) -> Iterator[Partitions]:
    """Compute a Dask DataFrame one partition at a time, into a temporary folder."""
    with TemporaryDirectory(prefix="distmb-") as folder:
        files: list[str] = []
        for number, partition in enumerate(frame.to_delayed()):
            part = partition.compute()
            if len(part) or (number == frame.npartitions - 1 and not files):
                files.append(str(Path(folder, f"{number}.arrow")))
                feather.write_feather(_to_arrow(part), files[-1], chunksize=max(len(part), 1))
        yield Partitions(Path(folder), files, "ipc")


def _to_arrow(part: pd.DataFrame) -> pa.Table:
    # Arrow refuses a column that mixes numbers and text; as text it means the same.
    columns = [pa.array(s.astype("str") if s.dtype == object else s) for _, s in part.items()]
    return pa.table(columns, names=[str(name) for name in part.columns])
