"""The `table` format: one row per learner."""

import numpy as np
import pandas as pd

from threshold_core.domain import inputs, schemas
from threshold_core.domain.dataset import Dataset
from threshold_core.domain.errors import Mismatch
from threshold_core.domain.identity import fingerprint
from threshold_core.domain.inputs import CONTACT
from threshold_core.domain.source import Source
from threshold_core.sources.parse.columns import read_attributes, read_contacts
from threshold_core.sources.parse.outcomes import read_outcomes
from threshold_core.sources.read.finder import ONE_TABLE, TableFinder
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.read.text_table import TextTable, key_of

ID_NAMES = ("learnerid", "studentid", "idstudent", "userid", "id")


def _id_key(table: TextTable, source: Source) -> str | None:
    if source.id:
        return key_of(source.id)
    found = [key for key in table.headers if key.replace("_", "") in ID_NAMES]
    if "learner_id" in found or len(found) == 1:
        return "learner_id" if "learner_id" in found else found[0]
    problem = f"more than one id column ({', '.join(found)})" if found else "no id column"
    advice = "Name the learners' with --id, or number the rows with --row-ids."
    if not table.unread:
        table.findings.refuse(Mismatch(f"{table.name} has {problem}. {advice}"))
    return None


def read_table(finder: TableFinder) -> Dataset:
    source = finder.source
    required = (source.outcome, *filter(None, [source.id]))
    table = finder.table(TableSpec(ONE_TABLE, required, ("learner_id", *CONTACT), attributes=True))
    table.require_rows()
    outcome = key_of(source.outcome)
    if source.row_ids or not (id_key := _id_key(table, source)):
        reserved, ids = [outcome], pd.Series(np.arange(1, len(table) + 1)).astype("str")
        id_scope = fingerprint(table.cells[sorted(table.headers)]) if len(table) else ""
    else:
        table.require_id(id_key)
        table.require_unique(id_key)
        table.findings.used_as(table.name, table.headers.get(id_key, id_key), "learner_id")
        reserved, ids, id_scope = [outcome, id_key], table.text(id_key), ""
    given, outcomes = read_outcomes(table, outcome, source, unattended=finder.contract is not None)
    columns, attributes = read_attributes(table, reserved, source, finder.contract, dated=False)
    undated = schemas.blank(schemas.ROSTER, len(table))[list(inputs.ENROLMENTS.optional)]
    return Dataset(
        runs=schemas.blank(schemas.RUNS, 1).drop(columns="run_key").assign(course="", term=""),
        enrolments=read_contacts(table).join(undated).assign(learner_id=ids, run=0, outcome=given),
        attributes=attributes,
        columns=columns,
        events={},
        outcomes=outcomes,
        id_scope=id_scope,
    )
