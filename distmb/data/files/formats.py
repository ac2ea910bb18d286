"""The formats of tables, by extension.

To add one, write a function `(path, options)` that gives a DataFrame or a `LazyTable`, and list it
in `READERS`. A file whose extension is in no table here is read as delimited text.
"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path

import pandas as pd

from distmb.data.files.lazy import LazyTable
from distmb.data.files.options import ReadOptions

# Each reader's module and function. They are imported on use, as some are slow to import.
TEXT = "delimited", "read_delimited"
PARQUET = "parquet", "open_parquet"
PARQUET_SUFFIXES = ".parquet", ".pq", ".parq", ""  # The parts of a folder may have none.
TENX_FOLDER = "genes", "open_10x"
READERS = {
    **dict.fromkeys(PARQUET_SUFFIXES[:-1], PARQUET),
    **dict.fromkeys([".feather", ".arrow", ".ipc"], ("parquet", "open_feather")),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], ("excel", "read_excel")),
    **dict.fromkeys([".sav", ".zsav"], ("stata_spss", "read_spss")),
    ".dta": ("stata_spss", "read_stata"),
    **dict.fromkeys([".arff", ".arff.gz"], ("weka", "read_arff")),
    ".npy": ("matrix", "read_npy"),
    **dict.fromkeys([".mtx", ".mtx.gz"], ("genes", "open_mtx")),
    ".h5ad": ("genes", "open_h5ad"),
}
COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")  # Arrow unpacks these as it reads text.

# Formats that are not read: the name of each and what to do, and then its extensions.
_PASS = "load it with {} and pass the table"
_EXPORT = "export the table as CSV or Parquet"
OTHERS = {
    ("an archive", "unpack it first"): (".zip", ".7z", ".rar", ".tar", ".tgz"),
    ("compressed with xz", "unpack it first, or use gzip"): (".xz", ".lzma"),
    ("JSON", _PASS.format("pandas.read_json")): (".json", ".jsonl", ".ndjson"),
    ("XML", _PASS.format("pandas.read_xml")): (".xml",),
    ("an HTML page", _PASS.format("pandas.read_html")): (".html", ".htm"),
    ("a SAS file", _PASS.format("pandas.read_sas")): (".sas7bdat", ".xpt"),
    ("an SPSS portable file", "save it as .sav"): (".por",),
    ("an R data file", "export it from R with write.csv"): (".rds", ".rda", ".rdata", ".fst"),
    ("a MATLAB file", _PASS.format("scipy.io.loadmat")): (".mat",),
    ("a NumPy archive", _PASS.format("numpy.load or scipy.sparse.load_npz")): (".npz",),
    ("a pickle", "if you trust it, " + _PASS.format("pandas.read_pickle")): (".pkl", ".pickle"),
    ("an HDF5 file", "save it as .h5ad or Parquet"): (".h5", ".hdf5", ".hdf", ".loom", ".h5mu"),
    ("a NetCDF file", _EXPORT): (".nc",),
    ("an ORC file", _PASS.format("pandas.read_orc")): (".orc",),
    ("an Avro file", _EXPORT): (".avro",),
    ("an SQLite or other database", _EXPORT): (".db", ".sqlite", ".sqlite3", ".duckdb"),
    ("an Access or dBase database", _EXPORT): (".mdb", ".accdb", ".dbf"),
    ("a Numbers, JMP or Minitab file", _EXPORT): (".numbers", ".jmp", ".mtw", ".mpx"),
    ("a PDF or Word document", "copy the table into a spreadsheet"): (".pdf", ".doc", ".docx"),
    ("a BIF network, not a table", "open it with distmb.load or distmb sample"): (".bif",),
}
# How binary files begin, for one whose extension does not tell.
SIGNATURES = {
    b"PK\x03\x04": "a workbook (.xlsx) or a ZIP archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook (.xls)",
    b"PAR1\x15": "a Parquet file (.parquet)",
    b"ARROW1\0": "a Feather file (.feather)",
    b"\x93NUMPY": "a NumPy array (.npy)",
    b"$FL2@": "an SPSS file (.sav)",
    b"<stata_dta>": "a Stata file (.dta)",
    b"\x89HDF": "an HDF5 file (such as .h5ad)",
    b"SQLite format 3\0": "an SQLite database (.sqlite)",
    b"%PDF-": "a PDF document (.pdf)",
    b"\x1f\x8b": "compressed with gzip (.gz)",
}


def read_file(path: Path, options: ReadOptions) -> pd.DataFrame | LazyTable:
    module, function = _reader(path)
    return getattr(import_module(f"distmb.data.files.{module}"), function)(path, options)


def is_parquet(path: Path) -> bool:
    if path.is_dir():
        return _reader(path) == PARQUET
    return path.is_file() and READERS.get(path.suffix.lower()) == PARQUET


def _reader(path: Path) -> tuple[str, str]:
    if path.is_dir():
        return TENX_FOLDER if any(path.glob("*matrix.mtx*")) else PARQUET
    if not path.is_file():
        raise ValueError("it is not a regular file; save the data to a file first")
    name = path.name.lower()
    for extension, reader in READERS.items():
        if name.endswith(extension):
            return reader
    packed = name.endswith(COMPRESSED)
    extension = Path(Path(name).stem if packed else name).suffix
    if extension in READERS:
        raise ValueError(f"it is a compressed {extension} file; unpack it first")
    for (format, advice), extensions in OTHERS.items():
        if extension in extensions:
            raise ValueError(f"it is {format} ({extension}); {advice}")
    if not packed:
        _refuse_binary(path)
    return TEXT


def _refuse_binary(path: Path) -> None:
    with path.open("rb") as stream:
        start = stream.read(16)
    for signature, format in SIGNATURES.items():
        if start.startswith(signature):
            raise ValueError(f"it is {format}, not text; give it the extension that says so")
