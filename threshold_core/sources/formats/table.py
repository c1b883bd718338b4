"""The `table` format: one row per learner."""

import numpy as np
import pandas as pd

from threshold_core.domain import inputs, schemas
from threshold_core.domain.arrays import Floats
from threshold_core.domain.dataset import Dataset
from threshold_core.domain.display import count
from threshold_core.domain.errors import Mismatch
from threshold_core.domain.identity import fingerprint
from threshold_core.domain.inputs import CONTACT
from threshold_core.domain.source import Source
from threshold_core.sources.formats.scores import distinct_scores
from threshold_core.sources.parse.columns import Owner, read_attributes, read_contacts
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


def spec_of(source: Source) -> TableSpec:
    required = [source.outcome if source.needs_outcomes else None, source.id, source.score]
    return TableSpec(ONE_TABLE, tuple(filter(None, required)), ("learner_id", "outcome", *CONTACT), attributes=True)


def _given_scores(table: TextTable, key: str) -> Floats:
    scores = table.spread(key, distinct_scores(table, key, "Correct it or leave it blank."))
    table.findings.used_as(table.name, table.headers.get(key, key), "the score")
    if blanks := int(np.isnan(scores).sum()):
        table.findings.notes.append(
            f"{table.name}: {count(blanks, 'row')} with no score will be neither swept nor flagged."
        )
    return scores


def read_table(finder: TableFinder) -> Dataset:
    source = finder.source
    table = finder.table(spec_of(source))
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
    optional = [column.key for column in inputs.ENROLMENTS.columns if not column.required]
    undated = schemas.blank(schemas.ROSTER, len(table))[[*optional, "given_score"]]
    if source.score:
        reserved.append(key_of(source.score))
        undated["given_score"] = _given_scores(table, key_of(source.score))
    columns, attributes = read_attributes([Owner(table, reserved)], source, finder.contract, dated=False)
    return Dataset(
        runs=schemas.blank(schemas.RUNS, 1).drop(columns="run_key").assign(course="", term=""),
        enrolments=read_contacts(table).join(undated).assign(learner_id=ids, run=0, outcome=given),
        attributes=attributes,
        columns=columns,
        events={},
        outcomes=outcomes,
        id_scope=id_scope,
    )
