"""Knows a learner under a new id. Taken as a stranger, they would lose their opt-outs and their erasure."""

import pandas as pd

from threshold_core.checks.wholesale import AT_LEAST
from threshold_core.domain.display import count
from threshold_core.domain.identity import is_among, loosely
from threshold_core.domain.inputs import PERSONAL_DETAILS

SPELLING, NAME_ALONE = "spelling", "name alone"


def _details(learners: pd.DataFrame) -> pd.DataFrame:
    details = learners.reindex(columns=list(PERSONAL_DETAILS)).astype("str")
    return pd.DataFrame({key: cells.str.lower() for key, cells in details.items()})


def marks(learners: pd.DataFrame, *, row_ids: bool) -> pd.DataFrame:
    """For each learner, the texts that would tell them under another id: a column for each way, the surest first."""
    name, email, phone = (cells for _, cells in _details(learners).items())
    if row_ids:
        return pd.DataFrame({"email": "\n" + email, "phone": name + "\n" + phone, NAME_ALONE: name + "\n"})
    spelling = loosely(learners["learner_id"])
    return pd.DataFrame({SPELLING: spelling, "email": name + "\n" + email, "phone": name + "\n" + phone})


def unshared(mark: pd.Series[str]) -> pd.Series[str]:
    """What two learners share, such as an office's email, tells neither."""
    return mark.dropna().drop_duplicates(keep=False)


def _pairs(stored: pd.DataFrame, new: pd.DataFrame, way: str) -> pd.DataFrame:
    stored, new = (rows.loc[unshared(rows[f"mark {way}"]).index] for rows in (stored, new))
    pairs = stored.merge(new, on=f"mark {way}", suffixes=("", "_new"))
    other_name, other_email = (
        pairs[key].notna() & pairs[f"{key}_new"].notna() & (pairs[key] != pairs[f"{key}_new"])
        for key in ("name", "email")
    )
    somebody_else = other_name & (other_email | pairs["email"].isna() | (way == "email"))
    return pairs.loc[~somebody_else, ["learner_key", "learner_id", "learner_id_new"]].assign(by=way)


def known_before(stored: pd.DataFrame, people: pd.DataFrame, *, row_ids: bool) -> pd.DataFrame:
    """For each new id that is a stored learner's: their `learner_key`, the `learner_id_new`, and `by` what it shows.

    With `row_ids`, `stored` are the rows of the last file, and no id means anything.
    """

    def marked(learners: pd.DataFrame) -> pd.DataFrame:
        ids = learners.filter(["learner_key", "learner_id"])
        return pd.concat([ids, _details(learners), marks(learners, row_ids=row_ids).add_prefix("mark ")], axis=1)

    each = people.drop_duplicates("learner_id")
    newcomers = each if row_ids else each[~is_among(each["learner_id"], stored["learner_id"])]
    stored, new = marked(stored), marked(newcomers)
    ways = marks(each.iloc[:0], row_ids=row_ids).columns
    pairs = pd.concat(_pairs(stored, new, way) for way in ways).drop_duplicates("learner_id_new")
    if row_ids or pairs.empty:
        return pairs
    # Two ids on one roster are two people.
    enrolled = people[["learner_id", "run"]]
    together = pairs.merge(enrolled).merge(enrolled.rename(columns={"learner_id": "learner_id_new"}))
    return pairs[~pairs["learner_id_new"].isin(together["learner_id_new"])]


def changed_ids(pairs: pd.DataFrame) -> list[str]:
    """One learner may be given a new id. Not even one id changes its spelling unless the export has."""
    respelt = int((pairs["by"] == SPELLING).sum())
    if respelt:
        return [f"learner_id has changed its letter case or its zeros for {count(respelt, 'learner')}."]
    if len(pairs) >= AT_LEAST:
        return [f"learner_id is new for {count(len(pairs), 'learner')} whose name and contact details are stored."]
    return []
