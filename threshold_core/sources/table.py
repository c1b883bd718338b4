"""The `table` format: one row per learner."""

import numpy as np
import pandas as pd

from threshold_core.errors import Mismatch
from threshold_core.sources.columns import CONTACT, read_attributes, read_contacts
from threshold_core.sources.header import Table
from threshold_core.sources.origin import ONE_TABLE, Origin
from threshold_core.sources.outcomes import read_outcomes
from threshold_core.sources.sheet import Sheet, key_of
from threshold_core.sources.source import Source
from threshold_core.tables import Dataset, fingerprint

ID_NAMES = ("learnerid", "studentid", "idstudent", "userid", "id")


def _id_key(sheet: Sheet, source: Source) -> str | None:
    if source.id:
        return key_of(source.id)
    found = [key for key in sheet.headers if key.replace("_", "") in ID_NAMES]
    if "learner_id" in found or len(found) == 1:
        return "learner_id" if "learner_id" in found else found[0]
    problem = f"more than one id column ({', '.join(found)})" if found else "no id column"
    advice = "Name the learners' with --id, or number the rows with --row-ids."
    if not sheet.unread:
        sheet.findings.refuse(Mismatch(f"{sheet.name} has {problem}. {advice}"))
    return None


def read_table(origin: Origin) -> Dataset:
    source = origin.source
    required = (source.outcome, *filter(None, [source.id]))
    sheet = origin.sheet(Table(ONE_TABLE, required, ("learner_id", *CONTACT), attributes=True))
    sheet.require_rows()
    outcome = key_of(source.outcome)
    if source.row_ids or not (id_key := _id_key(sheet, source)):
        reserved, ids = [outcome], pd.Series(np.arange(1, len(sheet) + 1)).astype("str")
        id_scope = fingerprint(sheet.cells[sorted(sheet.headers)]) if len(sheet) else ""
    else:
        sheet.require_id(id_key)
        sheet.require_unique(id_key)
        sheet.findings.used_as(sheet.name, sheet.headers.get(id_key, id_key), "learner_id")
        reserved, ids, id_scope = [outcome, id_key], sheet.text(id_key), ""
    given, outcomes = read_outcomes(sheet, outcome, source, unattended=origin.contract is not None)
    columns, attributes = read_attributes(sheet, reserved, source, origin.contract, dated=False)
    return Dataset(
        runs=pd.DataFrame({"course": [""], "term": "", "starts_on": np.nan, "ends_on": np.nan}),
        enrolments=read_contacts(sheet).assign(
            learner_id=ids, run=0, outcome=given, enrolled_on=np.nan, withdrawn_on=np.nan
        ),
        attributes=attributes,
        columns=columns,
        events={},
        outcomes=outcomes,
        id_scope=id_scope,
    )
