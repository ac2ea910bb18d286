"""The table in a workbook."""

from __future__ import annotations

from pathlib import Path

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from distmb.data.files.header import find_header
from distmb.data.files.margins import finish_table
from distmb.data.files.options import ReadOptions
from distmb.data.messages import listing, warn

HEAD_ROWS = 100


def read_excel(path: Path, options: ReadOptions) -> pd.DataFrame:
    try:
        rows = _rows(path)[options.skip_rows :]
    except CalamineError as error:
        raise ValueError(f"it is not a workbook that can be opened ({error})") from error
    header = find_header([list(map(_text, row)) for row in rows[:HEAD_ROWS]], options)
    body = [[None if cell == "" else cell for cell in row] for row in rows[header.end :]]
    frame = pd.DataFrame(body, columns=range(len(header.names)))
    return finish_table(frame, header.names, options, options.decimal or ".")


def _rows(path: Path) -> list[list]:
    with CalamineWorkbook.from_path(path) as book:
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        loaded = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
        sheets = [sheet for sheet in loaded if sheet.start is not None]
        if not sheets:
            return []
        # Notes and code books are smaller than the data they describe.
        largest = max(sheets, key=lambda sheet: sheet.height * sheet.width)
        if others := [sheet.name for sheet in sheets if sheet is not largest]:
            message = f"read the largest sheet, {largest.name!r}, and not {listing(others)}"
            warn(message)
        return largest.to_python(skip_empty_area=False)


def _text(cell: object) -> str:
    """A cell as Excel shows it: every number is stored as a float."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
