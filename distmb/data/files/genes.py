"""Single-cell data: AnnData objects, .h5ad files and the Matrix Market folders of 10x Genomics.

The variables are the genes, and the rows are the cells.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd

from distmb.data.files.matrix import Matrix
from distmb.data.files.options import ReadOptions


def from_anndata(data: Any) -> Matrix:
    if (cells := data.X) is None:
        raise ValueError("it has no matrix X; set X to the layer that you want")
    if hasattr(cells, "to_memory"):  # Sparse and on disk. Stored by rows, it is slow to slice.
        cells = cells.to_memory()
    return Matrix(cells, _distinct(data.var_names), data.obs_names)


def open_h5ad(path: Path, options: ReadOptions) -> Matrix:
    """Only X and the names are read, since layers and embeddings can be several times as large."""
    try:
        import h5py
        from anndata.io import read_elem
    except ImportError:
        raise ValueError("an .h5ad file needs anndata: pip install 'distmb[genes]'") from None
    with ExitStack() as stack:
        file = stack.enter_context(h5py.File(path, "r"))
        if not all(part in file for part in ("X", "var", "obs")):
            raise ValueError("it is not an AnnData file with a matrix X")
        dense = isinstance(file["X"], h5py.Dataset)
        genes, cells = (pd.DataFrame(read_elem(file[part])).index for part in ("var", "obs"))
        matrix = Matrix(file["X"] if dense else read_elem(file["X"]), _distinct(genes), cells)
        matrix.open_files = stack.pop_all()
    return matrix


def open_10x(folder: Path, options: ReadOptions) -> Matrix:
    found = sorted(folder.glob("*matrix.mtx*"))
    if len(found) > 1:
        raise ValueError(f"it holds several matrices; name one, such as {found[0]}")
    return open_mtx(found[0], options)


def open_mtx(path: Path, options: ReadOptions) -> Matrix:
    """With a list of genes beside it, the file has a row for each. Alone, it is taken as it is."""
    from scipy.io import mmread

    counts = mmread(path)
    features = _listed_beside(path, "features", "genes")
    if features is None:
        return Matrix(counts)
    barcodes = _listed_beside(path, "barcodes")
    for listed, size, what in zip(
        (features, barcodes), counts.shape, ("genes", "barcodes"), strict=True
    ):
        if listed is not None and len(listed) != size:
            raise ValueError(f"it lists {len(listed):,} {what}, but the matrix has {size:,}")
    symbols = features[1 if 1 in features else 0]  # The first column holds the genes' ids.
    return Matrix(counts.T, _distinct(symbols), None if barcodes is None else pd.Index(barcodes[0]))


def _listed_beside(matrix: Path, *stems: str) -> pd.DataFrame | None:
    prefix = matrix.name.partition("matrix.mtx")[0] if "matrix.mtx" in matrix.name else ""
    for stem in stems:
        for extension in ".tsv.gz", ".tsv":
            if (path := matrix.with_name(prefix + stem + extension)).is_file():
                return pd.read_csv(path, sep="\t", header=None, dtype=str, keep_default_na=False)
    return None


def _distinct(symbols: Iterable[str]) -> list[str]:
    """Genes can share a symbol. The later ones get -1, -2 and so on, as in scanpy."""
    seen: Counter[str] = Counter()
    names = []
    for symbol in symbols:
        names.append(f"{symbol}-{seen[symbol]}" if seen[symbol] else symbol)
        seen[symbol] += 1
    return names
