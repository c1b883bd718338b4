"""Reads a source in any format, and tells whether it has changed."""

import re
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import resources
from pathlib import Path

from threshold_core.domain.dataset import Dataset
from threshold_core.domain.errors import BadInput, Unfound
from threshold_core.domain.formats import Format
from threshold_core.domain.identity import fingerprint
from threshold_core.domain.settings import TableSettings
from threshold_core.domain.source import FRAMES, Asking, Source, is_url
from threshold_core.sources.formats import folder, guessing, moodle, oulad
from threshold_core.sources.formats.table import read_table
from threshold_core.sources.read.contract import Contract
from threshold_core.sources.read.files import files_in
from threshold_core.sources.read.finder import ONE_TABLE, Frames, open_source, table_key
from threshold_core.sources.read.findings import Findings

READERS = {"table": read_table, "folder": folder.read_folder, "oulad": oulad.read_oulad, "moodle": moodle.read_moodle}
TABLES = (*folder.TABLES, moodle.LOGS.name, *oulad.TABLES)


def ready_made_queries(product: str, prefix: str | None) -> str:
    text = (resources.files("threshold_core.sources.formats") / "queries" / f"{product}.toml").read_text("utf-8")
    if prefix is None:
        return text
    if product != "moodle" or not re.fullmatch(r"\w*", prefix):
        raise BadInput("--prefix is for Moodle. Give `$CFG->prefix` from its config.php, such as mdl_.")
    if not prefix:  # which Moodle allows only on MariaDB and MySQL, where `groups` may be a reserved word
        text = re.sub(r"\bmdl_groups\b", "`groups`", text)
    return re.sub(r"\bmdl_", prefix, text)


def format_among(names: Iterable[str]) -> Format:
    """From the names of a source's tables. With no enrolments, `learners` is the one table."""
    keys = set(map(table_key, names))
    if "studentinfo" in keys:
        return "oulad"
    return "table" if ONE_TABLE in keys and keys.isdisjoint(["enrolments", "courses"]) else "folder"


def format_of(path: str, tables: Mapping[str, TableSettings]) -> Format:
    if is_url(path):
        return format_among(name for name, settings in tables.items() if settings.query)
    files = files_in(Path(path))
    if files == [Path(path)]:
        return "table"
    mapped = [name for name, settings in tables.items() if settings.file]
    return format_among([*(file.relative_to(path).parts[0].partition(".")[0] for file in files), *mapped])


def stamp(source: Source) -> str:
    """Changes whenever the source may have. Take it before reading, so that no later write is missed."""
    if is_url(source.path) or source.path == FRAMES:  # only reading can tell
        return uuid.uuid4().hex
    try:
        root = Path(source.path)
        facts = [(str(file), file.stat()) for file in files_in(root) if file == root or file.exists()]
    except OSError as error:
        raise BadInput(f"{error.filename} cannot be read: {error.strerror}.") from None
    return fingerprint([(name, fact.st_size, fact.st_mtime_ns, fact.st_ctime_ns) for name, fact in facts])


def _check_options(source: Source, findings: Findings, frames: Frames | None) -> None:
    if source.id and source.row_ids:
        raise BadInput("Give --id or --row-ids, not both.")
    if source.format != "table" and (source.id or source.row_ids):
        raise BadInput(
            "--id and --row-ids are for one table. If the folder holds its parts, add --format table. "
            "For dated tables, map learner_id in threshold.toml."
        )
    if source.score and (source.format != "table" or source.feature):
        raise BadInput("--score is for one table, with a row for each learner. No other column feeds it.")
    if source.format == "table" and ("return" in source.question or source.absent or source.excused):
        raise BadInput("--question return, --absent and --excused need dated tables, and this is one table.")
    for name in frames or ():
        if table_key(name) not in map(table_key, TABLES):
            raise BadInput(f"There is no table {name}. The tables are {', '.join(folder.TABLES)}.")
    if twice := [key for key, times in Counter(map(table_key, frames or ())).items() if times > 1]:
        raise BadInput(f"There are two DataFrames for {twice[0]}. Keep one.")
    for name in source.tables:
        if table_key(name) not in map(table_key, TABLES):
            known = ", ".join(dict.fromkeys(TABLES))
            findings.refuse(BadInput(f"threshold.toml has [tables.{name}], but the tables are {known}."))


def read(
    source: Source,
    findings: Findings | None = None,
    contract: Contract | None = None,
    frames: Frames | None = None,
    asking: Asking | None = None,
) -> Dataset:
    """With the `findings` of a dry run, the dataset is sound only if they list no problem."""
    findings = findings or Findings()
    _check_options(source, findings, frames)
    try:
        with open_source(source, findings, contract, frames, asking or Asking()) as finder:
            dataset = READERS[source.format](finder)
    except Unfound as error:
        if contract:
            raise
        raise Unfound(f"{error}{guessing.advice(source, [error])}", without_data=error.without_data) from None
    if findings.unfound:
        findings.mapping = guessing.advice(source, findings.unfound).removeprefix("\n")
    elif finder.untaken and not contract and (advice := guessing.advice(source, [])):
        findings.notes.append(advice.strip())
    spellings = {table: findings.spelling_of(name) for table, name in finder.file_names.items()}
    return replace(
        dataset,
        tables=finder.tables,
        spellings=spellings,
        notes=list(dict.fromkeys(findings.notes)),
        news=findings.news,
    )
