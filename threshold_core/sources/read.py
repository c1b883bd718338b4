"""Reads a source in any format, and tells whether it has changed."""

from pathlib import Path
from typing import Literal

from threshold_core.errors import BadInput
from threshold_core.sources.folder import read_folder
from threshold_core.sources.oulad import read_oulad
from threshold_core.sources.source import Source
from threshold_core.sources.table import read_table
from threshold_core.tables import Dataset, fingerprint

READERS = {"table": read_table, "folder": read_folder, "oulad": read_oulad}


def format_of(path: Path) -> Literal["table", "folder", "oulad"]:
    if not path.is_dir():
        return "table"
    return "oulad" if any(file.name.lower().startswith("studentinfo.") for file in path.iterdir()) else "folder"


def stamp(source: Source) -> str:
    """Changes whenever a file of the source may have. Take it before reading, so that no later write is missed."""
    path = Path(source.path)
    try:
        files = [path] if source.format == "table" else sorted(file for file in path.iterdir() if file.is_file())
        facts = [(file.name, file.stat()) for file in files]
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    return fingerprint([(name, fact.st_size, fact.st_mtime_ns, fact.st_ctime_ns) for name, fact in facts])


def read(source: Source) -> Dataset:
    if source.id and source.row_ids:
        raise BadInput("Give --id or --row-ids, not both.")
    if source.format != "table" and (source.id or source.row_ids):
        raise BadInput(f"--id and --row-ids are for one table. The {source.format} format has its own id column.")
    return READERS[source.format](source)
