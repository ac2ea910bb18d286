"""Save and load results; the extension picks the format."""

from __future__ import annotations

import gzip
import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from distmb.data.files.spreadsheet import write_csv
from distmb.export.edges import read_edges
from distmb.export.tables import TABLES, table_bytes
from distmb.model.blanket import Blanket
from distmb.model.network import Network

__all__ = ["TABLES", "check_output", "load", "read_edges", "save", "save_table", "write_csv"]

PathLike = str | os.PathLike[str]

FIGURES = (".svg", ".png", ".pdf")
PICTURES = (*FIGURES, ".html")
# Each format's module and function; they are imported on use, as some are slow to import.
WRITERS = {
    ".json": ("saved", "to_json"),
    ".csv": ("edges", "to_csv"),
    ".graphml": ("graphs", "to_graphml"),
    ".dot": ("graphs", "to_dot"),
    ".bif": ("bif_writer", "to_bif"),
}
READERS = {".json": ("saved", "from_json"), ".bif": ("bif_reader", "from_bif")}
MAX_BYTES = 2**30


def check_output(path: PathLike, formats: tuple[str, ...] = (*WRITERS, *PICTURES)) -> str:
    """Refuse a path that could not be written; else give its format."""
    path = Path(path).expanduser()
    format = next((format for format in formats if path.name.lower().endswith(format)), None)
    if format is None:
        raise ValueError(f"cannot write {path}: the name must end in {', '.join(formats)}")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise ValueError(f"cannot write {path}: permission denied")
    return format


def save(result: Network | Blanket, path: PathLike, **options: Any) -> None:
    """Write a network, model or blanket. The options are for pictures."""
    if isinstance(result, Blanket):
        format = check_output(path, (".json", ".csv", *PICTURES))
    else:
        format = check_output(path)
    if format in PICTURES:
        from distmb.export.pictures import render

        _write_whole(path, render(result, format[1:], **options))
    elif given := [name for name, value in options.items() if value is not None]:
        raise ValueError(f"{given[0]} is for pictures ({', '.join(PICTURES)}), not for {format}")
    else:
        _write_whole(path, _function(*WRITERS[format])(result))


def save_table(frame: pd.DataFrame, path: PathLike) -> None:
    _write_whole(path, table_bytes(frame, check_output(path, TABLES)))


def _write_whole(path: PathLike, content: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one as it was."""
    path = Path(path).expanduser().resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".distmb-") as folder:
        with (draft := Path(folder, "draft")).open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def load(path: PathLike) -> Any:
    """Read a saved result, or a BIF file.

    Parameters
    ----------
    path : str or path
        A .json file written by `save`, or a .bif file; either may be gzipped (.gz).

    Returns
    -------
    Network, Model or Blanket
        What was saved. A BIF file gives a `Model`.

    Raises
    ------
    ValueError
        If the file is missing, damaged, or from a newer version of distmb.
    """
    path = Path(path).expanduser()
    name = path.name.lower()
    format = Path(name.removesuffix(".gz")).suffix
    if format not in READERS:
        raise ValueError(f"cannot load {path}: the name must end in .json or .bif, or their .gz")
    try:
        with gzip.open(path) if name.endswith(".gz") else path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError("it holds more than 1 GiB")
        return _function(*READERS[format])(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError(f"cannot load {path}: it is not UTF-8 text; save it as that") from None
    except (OSError, EOFError, zlib.error, ValueError) as error:
        raise ValueError(f"cannot load {path}: {getattr(error, 'strerror', 0) or error}") from error


def _function(module: str, name: str) -> Callable[[Any], Any]:
    return getattr(import_module(f"distmb.export.{module}"), name)
