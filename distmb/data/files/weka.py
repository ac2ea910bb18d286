"""ARFF, the format of Weka and OpenML. SciPy's reader lacks text columns and sparse rows."""

from __future__ import annotations

import re
from pathlib import Path

import arff
import pandas as pd

from distmb.data.files.delimited import open_text
from distmb.data.files.options import ReadOptions

_DATE_ATTRIBUTE = re.compile(r"""^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.I)


def read_arff(path: Path, options: ReadOptions) -> pd.DataFrame:
    """A nominal attribute is categorical even if its values are numerals, and `?` is blank."""
    with open_text(path, options.encoding) as text:
        # The library has no dates, so they are read as text.
        lines = [_DATE_ATTRIBUTE.sub(r"\1string", line) for line in text]
    try:
        content = arff.load(lines)
    except arff.ArffException as error:
        raise ValueError(f"it is not valid ARFF ({error})") from error
    frame = pd.DataFrame(content["data"], columns=[name for name, _ in content["attributes"]])
    for name, kind in content["attributes"]:
        if isinstance(kind, list):
            levels = [level for level in dict.fromkeys(kind) if level is not None]
            frame[name] = pd.Categorical(frame[name], levels)
    return frame
