"""Excel and OpenDocument workbooks. The table is on the one sheet that names its columns."""

from pathlib import Path

import pyarrow as pa
import python_calamine

from threshold_core.domain.errors import BadInput
from threshold_core.sources.read.header import HEADER_WITHIN, TableSpec, find_header
from threshold_core.sources.read.rows import RawRows
from threshold_core.sources.read.workbook_size import check_size


def _as_text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def sheet_titles(path: Path) -> list[str]:
    check_size(path.name, path)
    with python_calamine.CalamineWorkbook.from_path(path) as book:
        return book.sheet_names


def workbook_rows(name: str, path: Path, spec: TableSpec) -> RawRows:
    check_size(name, path)
    merges = path.suffix.lower() != ".ods"  # for which the reader cannot tell them
    with python_calamine.CalamineWorkbook.from_path(path) as book:
        titles = [title for title in book.sheet_names if spec.settings.sheet in (None, title)]
        if not titles:
            raise BadInput(f"{name} has no sheet named {spec.settings.sheet}. It has {', '.join(book.sheet_names)}.")
        found, refusals = {}, []
        for title in titles:
            sheet = book.get_sheet_by_name(title, load_merged_cells=merges)
            top = [list(map(_as_text, row)) for row in sheet.to_python(skip_empty_area=False, nrows=HEADER_WITHIN)]
            try:
                found[title] = sheet, find_header(name, top, spec)
            except BadInput as refusal:
                refusals.append((sheet.height, refusal))
    if not found:
        raise max(refusals, key=lambda refused: refused[0])[1]
    if len(found) > 1:
        raise BadInput(
            f"{name} has the table on more than one sheet ({', '.join(found)}). "
            f"Keep one, or name it with `sheet` under [tables.{spec.name}] in threshold.toml."
        )
    ((sheet, line),) = found.values()
    cells = sheet.to_python(skip_empty_area=False)
    # A value merged downwards belongs to each of its rows.
    for (first, column), (last, _) in (merges and sheet.merged_cell_ranges) or ():
        for row in cells[first + 1 : last + 1] if first > line and column < len(cells[0]) else ():
            row[column] = cells[first][column]
    header, *rows = cells[line:]
    columns = [pa.array([_as_text(row[place]) for row in rows], pa.string()) for place in range(len(header))]
    return RawRows(list(map(_as_text, header)), line + 2, [pa.record_batch(columns, names=[""] * len(columns))])
