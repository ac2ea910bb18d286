"""Digests of distmb's own code, which tell apart builds that carry the same version number."""

from __future__ import annotations

import hashlib
from functools import cache
from pathlib import Path

import distmb

PACKAGE = Path(__file__).parent


@cache
def digest(*parts: str) -> str:
    """A digest of the named modules and subpackages of distmb, or of all if none is named."""
    modules = sorted(
        path.relative_to(PACKAGE).with_suffix("").parts for path in PACKAGE.rglob("*.py")
    )
    result = hashlib.sha256()
    for module in modules:
        importable = all(name.isidentifier() for name in module)  # Unlike an editor's backup.
        if importable and (not parts or module[0] in parts):
            # Read as text, so that a checkout with Windows line ends gives the same digest.
            source = PACKAGE.joinpath(*module).with_suffix(".py").read_text("utf-8")
            result.update(f"{'.'.join(module)}\0{source}\0".encode())
    return result.hexdigest()[:16]


# What workers and checkpoints must match. Taken at import, since the files may change later.
BUILD = f"{distmb.__version__} (code {digest()})"
