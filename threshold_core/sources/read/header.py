"""Finds a table's header among its first rows, and gives each column its key."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from threshold_core.domain.errors import BadInput, Unfound
from threshold_core.domain.settings import TableSettings
from threshold_core.sources.read.limits import MAX_COLUMNS
from threshold_core.sources.read.text_table import key_of

HEADER_WITHIN = 50  # rows from the top


@dataclass(frozen=True)
class TableSpec:
    """What a format wants of one table, and what `threshold.toml` says of it."""

    name: str
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    implied: tuple[str, ...] = ()  # of the required columns, those that another table may supply
    attributes: bool = False  # whether it has a use for any other column
    layouts: tuple[tuple[str, ...], ...] = ()  # fixed orders of columns, for an export whose headers get translated
    is_mappable: bool = True  # in threshold.toml
    has_prose: bool = False  # cells of several lines, with commas between their words
    settings: TableSettings = field(default_factory=TableSettings)

    @property
    def known(self) -> set[str]:
        return set(map(key_of, self.required + self.optional))

    @property
    def mapping(self) -> dict[str, str]:
        """From the key of a source's column to the product's."""
        return {key_of(theirs): key_of(ours) for ours, theirs in self.settings.single_columns.items()}

    @property
    def constants(self) -> dict[str, str]:
        return {key_of(name): value.strip() for name, value in self.settings.constants.items()}

    def lacks(self, row: Sequence[str]) -> list[str]:
        """A mapped column is always needed: without it, an optional one would silently count as absent."""
        mapping = self.mapping
        supplied = (*mapping.values(), *self.constants, *self.implied)
        unmapped = [name for name in self.required if key_of(name) not in supplied]
        present = set(map(key_of, row[: MAX_COLUMNS + 1]))
        mapped = (*self.settings.single_columns.values(), *self.settings.name_parts)
        return [name for name in unmapped if key_of(name) not in present - set(mapping)] + [
            name for name in mapped if key_of(name) not in present
        ]

    def layout_of(self, row: Sequence[str]) -> tuple[str, ...] | None:
        named = not self.mapping and all(cell.strip()[:1].isalpha() for cell in row)
        return next((layout for layout in self.layouts if named and len(layout) == len(row)), None)


def find_header(name: str, rows: Sequence[Sequence[str]], spec: TableSpec) -> int:
    """The first row that names every column needed. A narrower row above it is a title that uses the same words."""
    if not any(cell.strip() for row in rows for cell in row):
        raise BadInput(f"{name} is empty.")
    lacks = [spec.lacks(row) for row in rows]
    words = [sum(any(map(str.isalpha, cell)) for cell in row[: MAX_COLUMNS + 1]) for row in rows]
    place = min(range(len(rows)), key=lambda place: (len(lacks[place]), -words[place]))
    if lacks[place]:
        place = next((place for place, row in enumerate(rows) if spec.layout_of(row)), place)
    if len(rows[place]) > MAX_COLUMNS:
        raise BadInput(f"{name} has {len(rows[place]):,} columns. The limit is {MAX_COLUMNS:,}.")
    if lacks[place] and not spec.layout_of(rows[place]):
        problem = f"{name} has no column named {' or '.join(lacks[place])}."
        found = ", ".join(cell.strip()[:40] for cell in rows[place][:60])
        advice = f"Rename yours, or map it under [tables.{spec.name}.columns] in threshold.toml."
        if not spec.is_mappable:
            advice = "Rename yours."
        elif "outcome" in lacks[place]:
            advice = f"Name yours with --outcome, or map columns under [tables.{spec.name}.columns] in threshold.toml."
            advice += " With no outcomes yet, list [rules] there instead." if "course" in spec.required else ""
        error = Unfound(f"{problem} Its columns are: {found}. {advice}", without_data=f"{problem} {advice}")
        error.table, error.header = spec.name, tuple(cell.strip() for cell in rows[place])
        raise error
    return place


def keys_of(name: str, header: Sequence[str], spec: TableSpec) -> list[str]:
    if spec.lacks(header) and (layout := spec.layout_of(header)):
        return list(layout)
    mapping = spec.mapping
    displaced = {key: f"original_{key}" for key in map(key_of, spec.settings.columns)}
    own = [key_of(cell) or f"unnamed_{place + 1}" for place, cell in enumerate(header)]
    keys = [(displaced | mapping).get(key, key) for key in own]
    if twice := [key for key, times in Counter(keys).items() if times > 1]:
        raise BadInput(f"{name} has two columns named {twice[0]}. Rename or remove one.")
    return keys
