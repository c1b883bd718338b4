"""Reads a source in any format, and tells whether it has changed."""

import uuid
from collections.abc import Mapping
from dataclasses import replace
from importlib import resources
from pathlib import Path

from threshold_core.domain.dataset import Dataset
from threshold_core.domain.errors import BadInput
from threshold_core.domain.formats import Format
from threshold_core.domain.identity import fingerprint
from threshold_core.domain.settings import TableSettings
from threshold_core.domain.source import Source, is_url
from threshold_core.sources.formats import folder, moodle, oulad
from threshold_core.sources.formats.table import read_table
from threshold_core.sources.read.contract import Contract
from threshold_core.sources.read.files import files_in
from threshold_core.sources.read.finder import ONE_TABLE, open_source, table_key
from threshold_core.sources.read.findings import Findings

READERS = {"table": read_table, "folder": folder.read_folder, "oulad": oulad.read_oulad, "moodle": moodle.read_moodle}
TABLES = (ONE_TABLE, *folder.TABLES, moodle.LOGS.name, *oulad.TABLES)


def ready_made_queries(product: str) -> str:
    return (resources.files("threshold_core.sources.formats") / "queries" / f"{product}.toml").read_text("utf-8")


def format_of(path: str, tables: Mapping[str, TableSettings]) -> Format:
    """From the names of the queries, or of what is in the folder."""
    if is_url(path):
        names = {table_key(name) for name, settings in tables.items() if settings.query}
        if names == {ONE_TABLE}:
            return "table"
    elif (files := files_in(Path(path))) != [Path(path)]:
        names = {file.relative_to(path).parts[0].lower().partition(".")[0] for file in files}
    else:
        return "table"
    return "oulad" if "studentinfo" in names else "folder"


def stamp(source: Source) -> str:
    """Changes whenever the source may have. Take it before reading, so that no later write is missed."""
    if is_url(source.path):  # only reading a database can tell
        return uuid.uuid4().hex
    try:
        root = Path(source.path)
        facts = [(str(file), file.stat()) for file in files_in(root) if file == root or file.exists()]
    except OSError as error:
        raise BadInput(f"{error.filename} cannot be read: {error.strerror}.") from None
    return fingerprint([(name, fact.st_size, fact.st_mtime_ns, fact.st_ctime_ns) for name, fact in facts])


def read(source: Source, findings: Findings | None = None, contract: Contract | None = None) -> Dataset:
    """With the `findings` of a dry run, the dataset is sound only if they list no problem."""
    findings = findings or Findings()
    if source.id and source.row_ids:
        raise BadInput("Give --id or --row-ids, not both.")
    if source.format != "table" and (source.id or source.row_ids):
        raise BadInput(
            "--id and --row-ids are for one table. If the folder holds its parts, add --format table. "
            "For dated tables, map learner_id in threshold.toml."
        )
    for name in source.tables:
        if table_key(name) not in map(table_key, TABLES):
            known = ", ".join(dict.fromkeys(TABLES))
            findings.refuse(BadInput(f"threshold.toml has [tables.{name}], but the tables are {known}."))
    with open_source(source, findings, contract) as finder:
        dataset = READERS[source.format](finder)
    spellings = {table: findings.spelling_of(name) for table, name in finder.file_names.items()}
    return replace(
        dataset,
        tables=finder.tables,
        spellings=spellings,
        notes=list(dict.fromkeys(findings.notes)),
        news=findings.news,
    )
