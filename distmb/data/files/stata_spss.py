"""Stata and SPSS files, with their value labels. ReadStat blanks their declared missing codes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyreadstat

from distmb.data.cells import meaning
from distmb.data.files.options import ReadOptions
from distmb.data.types.scales import is_no_answer


def read_stata(path: Path, options: ReadOptions) -> pd.DataFrame:
    return _read(pyreadstat.read_dta, path, options, "a Stata")


def read_spss(path: Path, options: ReadOptions) -> pd.DataFrame:
    return _read(pyreadstat.read_sav, path, options, "an SPSS")


def _read(reader: Callable, path: Path, options: ReadOptions, format: str) -> pd.DataFrame:
    encoding = None if options.encoding == "utf-8" else options.encoding  # The file names its own.
    try:
        frame, about = reader(str(path), encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(f"it is not {format} file that can be opened ({error})") from error
    for name, labels in about.variable_value_labels.items():
        ordinal = about.variable_measure.get(name) == "ordinal"
        # A user who knows the code book lists the codes in `missing=`, not their labels.
        codes = frame[name].mask(frame[name].isin(options.missing[name].numbers))
        frame[name] = _labelled(codes, labels, ordinal)
    return frame


def _labelled(codes: pd.Series, labels: Mapping[Any, str], ordinal: bool) -> Any:
    """The labels in the order of their codes, or the numbers if few of them have a label."""
    used = sorted(codes.dropna().unique())
    unanswered = [code for code in used if is_no_answer(labels.get(code, ""))]
    answers = [code for code in used if code not in unanswered]
    if sum(code in labels for code in answers) <= len(answers) / 2:
        return codes.mask(codes.isin(unanswered))  # Such as an age, with 99 for "Refused".
    level_of = {code: labels.get(code) or str(meaning(code)) for code in used}
    levels = list(dict.fromkeys(level_of.values()))
    # "Don't know" has a code past the end of a scale, but is not its highest step.
    return pd.Categorical(codes.map(level_of), levels, ordered=ordinal and not unanswered)
