"""Lists as CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TextIO

_STARTS_A_FORMULA = ("=", "+", "-", "@")


def _cell(value: object) -> object:
    text = "; ".join(map(str, value)) if isinstance(value, list) else value
    return f"'{text}" if isinstance(text, str) and text.lstrip().startswith(_STARTS_A_FORMULA) else text


def as_it_was(text: str) -> str:
    """Without the apostrophe that `write_csv` may have put before it."""
    return text[1:] if text.startswith("'") and text[1:].startswith(_STARTS_A_FORMULA) else text


@dataclass(frozen=True)
class _Lines:
    """The writer quotes a carriage return only if its own lines end in one. This takes that one off again."""

    file: TextIO

    def write(self, line: str) -> None:
        self.file.write(line.removesuffix("\r\n") + "\n")


def write_csv(file: TextIO, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. Scores are not rounded."""
    writer = csv.writer(_Lines(file))
    writer.writerow(header)
    writer.writerows(map(_cell, row) for row in rows)
