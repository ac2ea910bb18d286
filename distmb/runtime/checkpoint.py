"""Finished tasks on disk, so that a run can go on after a crash.

A folder holds a manifest, which says whose results these are, and parts. A part is a SHA-256 digest
and then .npy records: a table of (position, number of arrays) for some items of one map, and those
items' arrays. The digest covers the manifest and the map as well as the records, so a part that is
torn, or belongs to another run, fails it and its items are simply done again.
"""

from __future__ import annotations

import hashlib
import io
import json
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from time import monotonic
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.lib.format import read_array, write_array

from distmb import sources
from distmb.data.messages import warn

FORMAT = "1"
MANIFEST = "distmb-checkpoint.json"
DIGEST_BYTES = 32

Results = dict[int, tuple[np.ndarray, ...]]


class Checkpoint:
    """A checkpoint folder, whose maps are opened in the order that the run makes them."""

    def __init__(self, folder: str | os.PathLike[str], fingerprint: Mapping[str, str]) -> None:
        if not isinstance(folder, str | os.PathLike) or folder == "":
            raise ValueError(f"checkpoint must be the path of a folder, not {folder!r}")
        self.folder = Path(folder).expanduser().absolute()
        self._identity = {**fingerprint, "checkpoint format": FORMAT, "distmb": sources.BUILD}
        self._parts: dict[str, list[Path]] = defaultdict(list)
        self._maps = 0
        self._opened = self._saved = monotonic()
        self._warned = False
        try:
            self._claim()
        except OSError as error:
            raise ValueError(
                f"cannot keep a checkpoint in {folder} ({error.strerror}); name a folder that "
                "you can write to"
            ) from error
        for path in sorted(self.folder.glob("distmb-*-*.part")):
            self._parts[path.name.split("-")[1]].append(path)

    def next_map(self, phase: str, count: int) -> MapRecord:
        self._maps += 1
        name = f"{self._maps:04}"
        key = json.dumps([self._identity, name, phase, count], sort_keys=True).encode()
        return MapRecord(self, name, key, self._parts.pop(name, []))

    def is_due(self) -> bool:
        """Save after 2% of the time run so far, so that long runs do not fill the folder."""
        now = monotonic()
        return now - self._saved > min(max(0.02 * (now - self._opened), 1), 60)

    def save(self, name: str, content: bytes) -> None:
        """A full disk must not end the run: that would lose more than the checkpoint does."""
        self._saved = monotonic()
        try:
            _write(self.folder / name, content)
        except OSError as error:
            if not self._warned:
                self._warned = True
                message = f"cannot add to the checkpoint in {self.folder} ({error.strerror})"
                warn(f"{message}; the run goes on")

    def _claim(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        stored = _read_manifest(self.folder / MANIFEST)
        if stored is not None and stored.get("distmb", sources.BUILD) != sources.BUILD:
            raise ValueError(
                f"the checkpoint in {self.folder} belongs to another run, by another version of "
                f"the code (distmb was {stored['distmb']!s:.40}, is now {sources.BUILD}); finish "
                "it with that version, or name another folder"
            )
        if stored is not None and stored != self._identity:
            raise ValueError(
                f"the checkpoint in {self.folder} belongs to another run "
                f"({_differences(stored, self._identity)}); name another folder, or delete this "
                "one to start again"
            )
        _write(self.folder / MANIFEST, json.dumps(self._identity, indent=1).encode())


class MapRecord:
    """The stored results of one map."""

    def __init__(self, checkpoint: Checkpoint, name: str, key: bytes, parts: list[Path]) -> None:
        self._checkpoint = checkpoint
        self._name = name
        self._key = key
        self._parts = parts
        self._unsaved: Results = {}

    def load(self) -> Results:
        results: Results = {}
        for path in self._parts:
            try:
                content = path.read_bytes()
                if content[:DIGEST_BYTES] == self._digest(content[DIGEST_BYTES:]):
                    results.update(_decode(content[DIGEST_BYTES:]))
            except OSError:
                continue
        return results

    def add(self, results: Results) -> None:
        self._unsaved.update(results)
        if self._checkpoint.is_due():
            self.close()

    def close(self) -> None:
        if self._unsaved:
            # No sound part holds an item that had to be run, so none has this name.
            name, body = f"distmb-{self._name}-{min(self._unsaved)}.part", _encode(self._unsaved)
            self._checkpoint.save(name, self._digest(body) + body)
            self._unsaved = {}

    def _digest(self, body: bytes) -> bytes:
        return hashlib.sha256(self._key + body).digest()


def _encode(results: Results) -> bytes:
    stream = io.BytesIO()
    write_array(stream, np.array([(at, len(arrays)) for at, arrays in results.items()]))
    for arrays in results.values():
        for array in arrays:
            write_array(stream, np.asarray(array, order="C"), allow_pickle=False)
    return stream.getvalue()


def _decode(body: bytes) -> Results:
    stream = io.BytesIO(body)
    table = read_array(stream).tolist()
    return {at: tuple(read_array(stream) for _ in range(count)) for at, count in table}


def _write(path: Path, content: bytes) -> None:
    temporary = path.with_name(f"distmb-{uuid4().hex}.tmp")
    try:
        temporary.write_bytes(content)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _read_manifest(path: Path) -> dict[str, Any] | None:
    """None if it is missing or torn. That is safe, as each part vouches for itself."""
    try:
        stored = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError):
        return None
    return stored if isinstance(stored, dict) else None


def _differences(stored: dict[str, Any], wanted: dict[str, str]) -> str:
    return "; ".join(
        f"{key} was {stored.get(key, 'unset')!s:.40}, is now {wanted.get(key, 'unset'):.40}"
        for key in sorted({*stored, *wanted})
        if key not in stored or key not in wanted or stored[key] != wanted[key]
    )
