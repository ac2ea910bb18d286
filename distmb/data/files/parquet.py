"""Tables stored in pieces: Parquet and Feather files, folders of Parquet, and Dask DataFrames.

A column's type and ranks depend on all of its cells, so the pieces are read a few columns at a
time, which columnar files make cheap. A Dask DataFrame is first computed into such files.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import feather

from distmb.data import storage
from distmb.data.files.formats import PARQUET_SUFFIXES
from distmb.data.files.lazy import LazyTable, Packed
from distmb.data.files.options import ReadOptions
from distmb.data.files.text_cells import with_values
from distmb.data.table import split

PIECE_CELLS = 2**24
MAX_PIECES = 8
LIMIT_A_CELL = 256  # A piece of doubles, in Arrow and in pandas, then takes a sixteenth of a limit.
BLANK_KEY = "__HIVE_DEFAULT_PARTITION__"
SAVED_INDEX = "__index_level_0__"  # What pandas calls an index without a name.


class Partitions(LazyTable):
    """One file is open at a time: the footers of wide files can outweigh their cells.

    `keys` has a row for each file, with the columns that only the names of its folders hold.
    """

    def __init__(self, files: Sequence[Path], format: str, keys: pd.DataFrame | None = None):
        pd.io.parquet.get_engine("pyarrow")  # Teaches Arrow the intervals and periods of pandas.
        self._files, self._format = files, format
        self._sizes = []
        schema = self._open(files[0]).schema
        for file in files:
            part = self._open(file)
            self._sizes.append(part.count_rows())
            if odd := set(schema.names) ^ set(part.schema.names):
                raise ValueError(f"only one of {files[0]} and {file} has a column {min(odd)!r}")
            schema = pa.unify_schemas([schema, part.schema], promote_options="permissive")
        self._fields = {field.name: field for field in schema}
        index = [*(schema.pandas_metadata or {}).get("index_columns", []), SAVED_INDEX]
        self._index_names = [name for name in schema.names if name in index]
        # pandas leaves the keys out of the files, and Polars keeps them in.
        self._keys = {} if keys is None else {k: keys[k] for k in keys if k not in self._fields}
        self.names = [name for name in schema.names if name not in index] + list(self._keys)
        self.rows = sum(self._sizes)
        self.scratch = ExitStack()

    def read(self, positions: np.ndarray) -> pd.DataFrame:
        names = [self.names[i] for i in positions]
        frame = self._stored([name for name in names if name not in self._keys])
        for place, name in enumerate(names):
            if name in self._keys:
                frame.insert(place, name, self._keys[name].repeat(self._sizes).array)
        return frame

    def pieces(self, positions: np.ndarray) -> list[np.ndarray]:
        # Each piece reads every file's footer again, so there are few of them.
        cells = max(PIECE_CELLS, self.rows * len(positions) // MAX_PIECES)
        if limit := storage.memory_limit():
            cells = min(cells, limit // LIMIT_A_CELL)
        return split(positions, self.rows, cells)

    def index(self) -> pd.Index:
        if not self._index_names:
            return pd.RangeIndex(self.rows)
        index = self._stored(self._index_names).set_index(self._index_names).index
        return index.rename(None) if index.name == SAVED_INDEX else index

    def close(self) -> None:
        self.scratch.close()

    def _open(self, file: Path, schema: pa.Schema | None = None) -> ds.Dataset:
        return ds.dataset([str(file)], schema=schema, format=self._format)

    def _stored(self, names: list[str]) -> pd.DataFrame:
        if not names:
            return pd.DataFrame(index=pd.RangeIndex(self.rows))
        schema = pa.schema([self._fields[name] for name in names])
        parts = [self._open(file, schema).to_table() for file in self._files]
        return pa.concat_tables(parts).to_pandas(date_as_object=False)


def open_parquet(path: Path, options: ReadOptions) -> Partitions:
    path = path.absolute()
    if path.is_file():
        return Partitions([path], "parquet")
    files = sorted((file for file in path.rglob("*") if _is_part(file, path)), key=_natural)
    if not files:
        raise ValueError("the folder holds no Parquet files, and no matrix.mtx")
    # Arrow would type each file's keys alone, and then fail on rooms=2 beside rooms=3+.
    keys = pd.DataFrame([_keys(file.relative_to(path)) for file in files], dtype="str")
    return Partitions(files, "parquet", with_values(keys, options, "."))


def open_feather(path: Path, options: ReadOptions) -> Partitions:
    return Partitions([path.absolute()], "ipc")


def _is_part(file: Path, folder: Path) -> bool:
    parts = file.relative_to(folder).parts
    hidden = any(part.startswith(("_", ".")) and "=" not in part for part in parts)
    return file.suffix.lower() in PARQUET_SUFFIXES and file.is_file() and not hidden


def _keys(file: Path) -> dict[str, str | None]:
    """The cells that folders such as year=2024 stand for."""
    pairs = (folder.split("=", 1) for folder in file.parent.parts if "=" in folder)
    return {unquote(name): None if cell == BLANK_KEY else unquote(cell) for name, cell in pairs}


def _natural(file: Path) -> list[Any]:
    """So that part.2 comes before part.10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", str(file)))]


def packed(frame: Any) -> Any:
    """A Dask DataFrame as a delayed `Packed`, for a cluster to compute."""
    from dask import delayed

    return delayed(Packed)([delayed(_pack)(partition) for partition in frame.to_delayed()])


def spool(source: Any) -> Partitions:
    """Write a Dask DataFrame, or a packed one, a partition at a time into a temporary folder."""
    if isinstance(source, Packed):
        contents: Iterable[np.ndarray] = source.partitions
    else:
        contents = (_pack(partition.compute()) for partition in source.to_delayed())
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory(prefix="distmb-", dir=storage.folder()))
        files = []
        for number, content in enumerate(contents):
            files.append(Path(folder, f"{number}.arrow"))
            content.tofile(files[-1])
        # An empty partition may have other types than the rest.
        filled = [file for file in files if ds.dataset(file, format="ipc").count_rows()]
        partitions = Partitions(filled or files[-1:], "ipc")
        partitions.scratch = stack.pop_all()
    return partitions


def _pack(part: pd.DataFrame) -> np.ndarray:
    stream = pa.BufferOutputStream()
    feather.write_feather(_to_arrow(part), stream, "zstd", chunksize=max(len(part), 1))
    return np.frombuffer(stream.getvalue(), np.uint8)


def _to_arrow(part: pd.DataFrame) -> pa.Table:
    columns = [series for _, series in part.items()] + [part.index.to_flat_index()]
    # Arrow refuses a column that mixes numbers and text; as text it means the same.
    arrays = [pa.array(cells.astype("string") if _is_mixed(cells) else cells) for cells in columns]
    return pa.table(arrays, names=[*map(str, part.columns), SAVED_INDEX])


def _is_mixed(cells: pd.Series | pd.Index) -> bool:
    return cells.dtype == object and pd.api.types.infer_dtype(cells) != "boolean"
