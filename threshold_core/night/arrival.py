"""What happens to any export between reading and storing it, whether a person loads it or a night."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import pandas as pd

from threshold_core.checks import catalogue, changes, identities
from threshold_core.checks.comparison import Comparison
from threshold_core.checks.wholesale import AT_LEAST, MOST
from threshold_core.domain.arrays import Cells
from threshold_core.domain.college import College
from threshold_core.domain.dataset import Corrections, Dataset
from threshold_core.domain.display import count
from threshold_core.domain.errors import Mismatch, ThresholdError, with_afterword
from threshold_core.domain.events import Events
from threshold_core.domain.form import Form
from threshold_core.domain.identity import fingerprint, hash_ids, is_among
from threshold_core.domain.load import Load
from threshold_core.progress import as_they_come
from threshold_core.store import erasure, people
from threshold_core.store.database import Database


def nothing_loaded(error: ThresholdError, kind: type[ThresholdError]) -> ThresholdError:
    said = "Nothing was loaded."
    return kind(with_afterword(str(error), said), without_data=f"{error.without_data} {said}")


def with_known_awards(db: Database, dataset: Dataset) -> Dataset:
    """Those of learners who have an enrolment, in this export or stored."""
    awards, enrolled = dataset.awards, dataset.enrolments["learner_id"]
    if awards.empty:
        return dataset
    is_known = is_among(awards["learner_id"], enrolled)
    is_known = is_known | is_among(awards["learner_id"], people.known_ids(db, awards["learner_id"][~is_known]))
    if len(awards) >= AT_LEAST and not is_known.any():
        raise Mismatch("No learner in awards has an enrolment. Ids are text: 007 is not 7.")
    strays = int((~is_known).sum())
    notes = [f"awards: left out {count(strays, 'row')} of learners with no enrolment."] if strays else []
    return replace(dataset, awards=awards[is_known], notes=dataset.notes + notes)


def identified(db: Database, dataset: Dataset) -> Dataset:
    """With each enrolment's `learner_hash` and whether it is `erased`, and the digests of the events."""
    learner_hash = hash_ids(dataset.enrolments["learner_id"].tolist())
    erased = erasure.are_erased(db, dataset.id_scope, dataset.enrolments)
    course_hash = hash_ids(dataset.runs["course"].tolist())
    identity = {"enrolment_key": learner_hash + course_hash[dataset.enrolments["run"]], "run_key": course_hash}

    def of_column(name: Hashable, cells: Cells) -> str:
        if name in identity:
            return fingerprint(identity[name][cells.to_numpy()])
        if pd.api.types.is_numeric_dtype(cells):
            return fingerprint(cells.to_numpy())
        texts = pd.Categorical(cells)
        return fingerprint(texts.categories.tolist(), texts.codes)

    def digest(events: Events) -> str:
        """The same for the same events of the same learners, wherever their rows of enrolments stand."""
        return fingerprint([of_column(*column) for table in vars(events).values() for column in table.items()])

    return replace(
        dataset,
        enrolments=dataset.enrolments.assign(learner_hash=learner_hash, erased=erased, is_kept=False, is_live=False),
        event_digests=dict(zip(dataset.events, as_they_come(digest, dataset.events.values()), strict=True)),
    )


def compare(db: Database, stored: College, dataset: Dataset, latest: Load, form: Form, today: int) -> Comparison | None:
    """Nothing where no stored enrolment can be the same as one of the export's."""
    same_shape = stored.partitions and stored.dated == dataset.dated and dataset.id_scope == latest.id_scope
    if not same_shape or dataset.enrolments["erased"].all():
        return None
    return Comparison(stored, dataset, form, today)


@dataclass(frozen=True)
class Verdict:
    differences: list[str]
    corrections: Corrections  # for a person's load, which goes on all the same


def _by_count(stored: College, dataset: Dataset) -> list[str]:
    """The rows of a file without ids can only be counted."""
    before, left = stored.enrolments["outcome"].count(), dataset.enrolments["outcome"].count()
    return [f"Past learners are gone: {before - left:,} of {before:,}."] if left < MOST * before else []


def examine(db: Database, stored: College, dataset: Dataset, comparison: Comparison | None) -> Verdict:
    row_ids = bool(dataset.id_scope)
    if comparison:
        differences = catalogue.differences(comparison)
        corrections = changes.corrections(comparison, differs=bool(differences))
    else:
        differences, corrections = _by_count(stored, dataset) if row_ids else [], Corrections()
    enrolments = dataset.enrolments[~dataset.enrolments["erased"] & ~dataset.enrolments["is_kept"]]
    if comparison and len(comparison.both) == len(enrolments):  # nobody is new
        return Verdict(differences, corrections)
    pairs = identities.known_before(people.identities(db, dataset.id_scope), enrolments, row_ids=row_ids)
    known_before = dict(zip(pairs["learner_id_new"], pairs["learner_key"].tolist(), strict=True))
    of_ids = [] if row_ids else identities.changed_ids(pairs)
    return Verdict(of_ids + differences, replace(corrections, known_before=known_before))
