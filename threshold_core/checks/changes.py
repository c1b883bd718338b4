"""What a load must put right, and remember, if it goes on in spite of its differences."""

from collections import Counter
from dataclasses import replace
from itertools import compress

import pandas as pd

from threshold_core.checks import activity, run_ids, work
from threshold_core.checks.comparison import Comparison
from threshold_core.domain.college import College
from threshold_core.domain.dataset import Corrections, Dataset
from threshold_core.domain.inputs import RUN


def _under_new_names(known: dict[int, int], runs: pd.DataFrame, stored_runs: pd.DataFrame) -> dict[int, int]:
    """Of the `known` runs, which are from a row of the export's to a stored key."""
    names, stored_names = runs.loc[list(known), RUN], stored_runs.loc[list(known.values()), RUN]
    return dict(compress(known.items(), (names.to_numpy() != stored_names.to_numpy()).any(axis=1)))


def corrections(comparison: Comparison, *, differs: bool) -> Corrections:
    """Runs that take their ids were read by other queries until now, whose days and kinds may differ."""
    known, stored_runs = comparison.dataset.known_runs, comparison.college.runs
    renamed = comparison.renamed.surely | _under_new_names(known, comparison.dataset.runs, stored_runs)
    take_their_ids = stored_runs["platform_id"][list(known.values())].isna().any()
    found = Corrections(renamed_runs=renamed, restates_activity=bool(take_their_ids))
    if not (differs and comparison.has_news_of_events):
        return found
    return replace(
        found,
        superseded_assessments=work.superseded_assessments(comparison),
        restates_activity=found.restates_activity or activity.is_regrouped(comparison.activity),
    )


def renamed_on_replacing(dataset: Dataset, college: College, today: int) -> dict[int, int]:
    """--replace compares nothing, but the cases of a platform's renamed run still stay with it."""
    if dataset.runs["platform_id"].isna().all():
        return {}
    return _under_new_names(run_ids.stored_keys(dataset.runs, college, today), dataset.runs, college.runs)


def thin_runs(comparison: Comparison) -> list[tuple[str, str]]:
    """See Form."""
    if not comparison.has_news_of_events:
        return []
    return activity.omissions(comparison).runs() + work.omissions(comparison).runs()


def retired_kinds(comparison: Comparison, corrections: Corrections, earlier: list[str]) -> list[str]:
    """See Form."""
    retired = set(earlier)
    if corrections.restates_activity and comparison.has_news_of_events:
        retired |= set(comparison.activity["kind"].unique())
    return sorted(
        retired.difference(*(events.activity["kind"].unique() for events in comparison.dataset.events.values()))
    )


def dropped(comparison: Comparison) -> dict[int, int]:
    """See Form."""
    stored = comparison.stored
    lost = stored["run_key"][stored["gone"] & (stored["ends_on"] < comparison.today)]
    return dict(Counter(comparison.form.dropped) + Counter(lost.tolist()))
