"""Measures a workbook before it is read.

The reader lays out every cell up to the farthest in use, so one stray cell can take all memory.
"""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from xml.parsers import expat

from threshold_core.domain.errors import BadInput
from threshold_core.sources.read.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS

CHUNK = 1 << 22
_FILLED_CELL = re.compile(rb"""[<:]c\s[^>]*?\br=["']([A-Z]+)(\d+)["'][^>]*(?<!/)>""")


def _excel_extents(xml: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The farthest row and column in use, so far."""
    width, height, tail = 0, 0, b""
    while chunk := xml.read(CHUNK):
        cells, tail = _FILLED_CELL.findall(tail + chunk), chunk[-200:]
        for letters in {letters for letters, _ in cells}:
            width = max(width, sum((byte - 64) * 26**at for at, byte in enumerate(reversed(letters))))
        height = max(height, max((int(row) for _, row in cells), default=0))
        yield height, width


class _OpenDocument:
    """Follows the file's rows and cells, any of which may stand for many. All its sheets are read at once."""

    def __init__(self) -> None:
        self.row = self.column = self.height = self.width = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.row = self.height
        elif tag == "table:table-row":
            self.row += int(attributes.get("table:number-rows-repeated", 1))
            self.column = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self.column += int(attributes.get("table:number-columns-repeated", 1))
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                self.height, self.width = self.row, max(self.width, self.column)


def _open_document_extents(xml: IO[bytes]) -> Iterator[tuple[int, int]]:
    document, parser = _OpenDocument(), expat.ParserCreate()
    parser.StartElementHandler = document.start
    while chunk := xml.read(CHUNK):
        parser.Parse(chunk)
        yield document.height, document.width


def check_size(name: str, path: Path) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise BadInput(f"{name} unpacks to over the limit of {MAX_WORKBOOK_BYTES >> 30} GiB. Save it as CSV.")
        sheets = [member for member in archive.namelist() if "worksheets/" in member or member == "content.xml"]
        for member in sheets:
            extents = _open_document_extents if member == "content.xml" else _excel_extents
            with archive.open(member) as xml:
                for height, width in extents(xml):
                    if width * height > MAX_WORKBOOK_CELLS:
                        raise BadInput(
                            f"{name} reaches row {height:,} and column {width:,}, over the limit of "
                            f"{MAX_WORKBOOK_CELLS:,} cells. Clear any stray cell, or save it as CSV."
                        )
