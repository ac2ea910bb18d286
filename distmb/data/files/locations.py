"""Parquet that other machines may see too: at a path on shared storage, or at a URL."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from distmb.data import storage
from distmb.data.files.formats import PARQUET_SUFFIXES, is_parquet

_URL = re.compile(r"([a-z][a-z0-9+.-]+::)*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_SIGNS_OF_CHANGE = "size", "mtime", "ETag", "etag", "LastModified"  # as stores name them


def is_url(source: Any) -> bool:
    return isinstance(source, str) and bool(_URL.match(source))


def parquet_location(source: Any) -> str | None:
    """A URL or an absolute path, if the source is Parquet."""
    if is_url(source):
        return source
    if isinstance(source, str | os.PathLike) and is_parquet(path := Path(source).expanduser()):
        return str(path.absolute())
    return None


def signature(location: str) -> list[tuple[Any, ...]]:
    """What tells whether two machines see the same files there, without reading them."""
    with _listing(location) as (_, files):
        return [(name, *map(files[name].get, _SIGNS_OF_CHANGE)) for name in sorted(files)]


@contextmanager
def downloaded(url: str) -> Iterator[Path]:
    """A temporary copy of the Parquet file or folder at a URL.

    Every column is read anyway, and one pass asks less of a store than a request for each would.
    """
    with TemporaryDirectory(prefix="distmb-", dir=storage.folder()) as folder:
        with _listing(url) as (store, files):
            for name, details in files.items():
                copy = Path(folder, name or "table.parquet")
                copy.parent.mkdir(parents=True, exist_ok=True)
                store.get_file(details["name"], str(copy))
        yield copy if "" in files else Path(folder)


@contextmanager
def _listing(location: str) -> Iterator[tuple[Any, dict[str, dict[str, Any]]]]:
    """The store, and the details of each file by its name within the folder; "" for a lone file."""
    import fsspec

    suffix = PurePosixPath(location.partition("?")[0].partition("://")[2].partition("/")[2]).suffix
    if is_url(location) and suffix.lower() not in PARQUET_SUFFIXES and location[-1] != "/":
        raise ValueError(
            "only Parquet is read from a URL; download the file first or, if this is a folder of "
            "Parquet files, end it with /"
        )
    try:
        store, root = fsspec.url_to_fs(location, use_listings_cache=False)
        # A web server's page for a folder passes for a file, so only the name can tell.
        if suffix and location[-1] != "/" and (details := store.info(root))["type"] == "file":
            yield store, {"": details}
            return
        found = store.find(root, detail=True)
        files = {name.removeprefix(root).strip("/"): details for name, details in found.items()}
        if not files:
            raise FileNotFoundError
        yield store, {name: files[name] for name in files if ".." not in Path(name).parts}
    except FileNotFoundError as error:
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        raise ValueError(f"no such file or folder{cause}") from error
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # Each store's library has errors of its own, or is not installed.
        raise ValueError(str(error) or type(error).__name__) from error
