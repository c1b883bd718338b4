"""Finds stored learners who arrive under a new id. Taken as strangers, they would lose their opt-outs."""

import pandas as pd

from threshold_core.checks.wholesale import AT_LEAST
from threshold_core.display import count
from threshold_core.tables import loosely

DETAILS = ["name", "email", "phone"]


def _plain(learners: pd.DataFrame) -> pd.DataFrame:
    details = learners.reindex(columns=DETAILS).astype("str")
    return learners.assign(
        loose_id=loosely(learners["learner_id"]), **{key: details[key].str.lower() for key in DETAILS}
    )


def _pairs(stored: pd.DataFrame, new: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A value that two learners share, such as an office's email, tells neither."""
    stored, new = (rows.dropna(subset=keys).drop_duplicates(keys, keep=False) for rows in (stored, new))
    pairs = stored.merge(new.add_suffix("_new"), left_on=keys, right_on=[f"{key}_new" for key in keys])
    other_name, other_email = (
        pairs[key].notna() & pairs[f"{key}_new"].notna() & (pairs[key] != pairs[f"{key}_new"])
        for key in ("name", "email")
    )
    somebody_else = other_name & (other_email | pairs["email"].isna() | ("email" in keys))
    return pairs.loc[~somebody_else, ["learner_key", "learner_id", "learner_id_new"]].assign(by=keys[0])


def known_before(stored: pd.DataFrame, people: pd.DataFrame, *, row_ids: bool) -> pd.DataFrame:
    """For each new id that is a stored learner's: their `learner_key`, the `learner_id_new`, and `by` what it shows.

    With `row_ids`, `stored` are the rows of the last file, and no id means anything.
    """
    each = people.drop_duplicates("learner_id")
    new = each if row_ids else each[~each["learner_id"].isin(stored["learner_id"])]
    stored, new = _plain(stored), _plain(new.filter(["learner_id", *DETAILS]))
    ways = [["email"], ["phone", "name"], ["name"]] if row_ids else [["loose_id"], ["email", "name"], ["phone", "name"]]
    pairs = pd.concat(_pairs(stored, new, keys) for keys in ways).drop_duplicates("learner_id_new")
    if row_ids or pairs.empty:
        return pairs
    # Two ids on one roster are two people.
    enrolled = people[["learner_id", "run"]]
    together = pairs.merge(enrolled).merge(enrolled.rename(columns={"learner_id": "learner_id_new"}))
    return pairs[~pairs["learner_id_new"].isin(together["learner_id_new"])]


def changed_ids(pairs: pd.DataFrame) -> list[str]:
    """One learner may be given a new id. Not even one id changes its spelling unless the export has."""
    respelt = int((pairs["by"] == "loose_id").sum())
    if respelt:
        return [f"learner_id has changed its letter case or its zeros for {count(respelt, 'learner')}."]
    if len(pairs) >= AT_LEAST:
        return [f"learner_id is new for {count(len(pairs), 'learner')} whose name and contact details are stored."]
    return []
