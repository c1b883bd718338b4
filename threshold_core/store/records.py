"""One learner's rows inside the Parquet values: what was loaded, and what nights have worked out from it."""

from collections.abc import Collection, Sequence
from datetime import date

import numpy as np
import pandas as pd

from threshold_core.domain import inputs, schemas
from threshold_core.domain.dates import day_date
from threshold_core.domain.events import Events
from threshold_core.domain.question import QuestionName
from threshold_core.domain.record import Cells, Enrolment, EnrolmentRecord, TestScore
from threshold_core.features.catalogue import Catalogue
from threshold_core.store import learners, partitions, people
from threshold_core.store.database import Database, array
from threshold_core.store.frames import unpack

_DATES = {column.key for table in inputs.DATED_TABLES for column in table.columns if column.kind == "date"}
_DATES |= {"posted_on"}
_NOT_ABOUT_THEM = ["enrolment_key", "learner_key", "run_key", "learner_hash", "graded_is_given"]


def events_by_run(db: Database, enrolments: Sequence[Enrolment]) -> dict[int, Events]:
    """The whole course runs of these enrolments. Each partition is read once."""
    found = {enrolment.run_key: Events.none() for enrolment in enrolments}
    query = "select partition_key, run_keys from partitions where run_keys && %(it)s::bigint[] and activity is not null"
    for row in db.rows(query, it=array(found)):
        events = partitions.events_in(partitions.packed_events(db, row["partition_key"]))
        for run_key in found.keys() & row["run_keys"]:
            found[run_key] = events.of(people.ever_enrolled(db, [run_key]), pd.Series([run_key]))
    return found


def _cell(value: object, *, is_a_day: bool) -> str | float | date:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value if isinstance(value, date) else str(value)
    return day_date(value) if is_a_day else value


def _cells(rows: pd.DataFrame, days: set[str] = _DATES) -> list[Cells]:
    records = rows.drop(columns=_NOT_ABOUT_THEM, errors="ignore").replace([np.inf, -np.inf], np.nan).to_dict("records")
    return [
        {str(name): _cell(value, is_a_day=name in days) for name, value in row.items() if not pd.isna(value)}
        for row in records
    ]


def _theirs(rows: pd.DataFrame, enrolments: Sequence[Enrolment]) -> pd.DataFrame:
    return rows[rows["enrolment_key"].isin([enrolment.enrolment_key for enrolment in enrolments])]


def _beside(keys: pd.DataFrame, values: pd.DataFrame, enrolments: Sequence[Enrolment]) -> dict[int, Cells]:
    """`values` goes row for row with `keys`."""
    theirs = _theirs(keys, enrolments)
    cells = _cells(values.reindex(theirs.index).assign(enrolment_key=0), days=set())
    return dict(zip(theirs["enrolment_key"], cells or [{}] * len(theirs), strict=True))


def _as_loaded(db: Database, enrolments: Sequence[Enrolment]) -> tuple[dict[int, Cells], dict[int, Cells]]:
    """By enrolment: its row on the roster, and the college's own columns."""
    rosters: dict[int, Cells] = {}
    attributes: dict[int, Cells] = {}
    query = "select partition_key, roster from partitions where run_keys && %(it)s::bigint[]"
    for row in db.rows(query, it=[enrolment.run_key for enrolment in enrolments]):
        roster = unpack(row["roster"], schemas.ROSTER)
        if len(theirs := _theirs(roster, enrolments)):
            rosters |= zip(theirs["enrolment_key"], _cells(theirs), strict=True)
            attributes |= _beside(roster, partitions.attributes_of(db, row["partition_key"]), enrolments)
    return rosters, attributes


def _in_words(question: QuestionName, names: Collection[str]) -> dict[str, str]:
    in_words = Catalogue(question, [name.partition(":")[2] for name in names if ":" in name]).in_words([])
    return in_words if question == "course" else {name: f"{words} ({question})" for name, words in in_words.items()}


def _features(db: Database, enrolments: Sequence[Enrolment]) -> dict[int, Cells]:
    found: dict[int, Cells] = {}
    query = """select question, rows, features, facts
        from tonights_examples join sweeps using (sweep_id) join nights using (night_id)
        where digest in (select digest from partitions where run_keys && %(it)s::bigint[]) order by question"""
    for row in db.rows(query, it=[enrolment.run_key for enrolment in enrolments]):
        keys = unpack(row["rows"])
        if len(_theirs(keys, enrolments)):
            worked_out = unpack(row["features"]).join(unpack(row["facts"]))
            worked_out = worked_out.rename(columns=_in_words(row["question"], worked_out.columns))
            found |= {key: found.get(key, {}) | cells for key, cells in _beside(keys, worked_out, enrolments).items()}
    return found


def _test_scores(db: Database, enrolments: Sequence[Enrolment]) -> pd.DataFrame:
    """`enrolment_key`, `model_id`, `day` and `score`, from the sweeps' holdouts and the forecasts' paths."""
    parts = [pd.DataFrame(columns=["enrolment_key", "model_id", "day", "score"], dtype=float)]
    for sweep in db.rows("select sweep_id, model_id from sweeps"):
        holdout = unpack(db.value("select holdout from sweeps where sweep_id = %(sweep_id)s", **sweep), schemas.HOLDOUT)
        parts.append(_theirs(holdout, enrolments).assign(model_id=sweep["model_id"]))
    for path in db.rows("select model_id, enrolments, scores from score_paths"):
        starts = _theirs(unpack(path["enrolments"], schemas.PATH_ENROLMENTS), enrolments)
        scores = unpack(path["scores"], schemas.PATH_SCORES).merge(starts, on="enrolment_key")
        parts.append(scores.assign(model_id=path["model_id"], day=scores["date"] - scores["starts_on"]))
    every = pd.concat(parts)[parts[0].columns]
    return every.drop_duplicates(["enrolment_key", "model_id", "day"]).sort_values(["model_id", "day"])


def of(db: Database, enrolments: Sequence[Enrolment]) -> list[EnrolmentRecord]:
    (rosters, attributes), events = _as_loaded(db, enrolments), events_by_run(db, enrolments)
    features, tested = _features(db, enrolments), _test_scores(db, enrolments)

    def record(enrolment: Enrolment) -> EnrolmentRecord:
        key, run = enrolment.enrolment_key, events[enrolment.run_key]
        [stored] = _cells(pd.DataFrame([enrolment]).drop(columns=["course", "term", "is_current", "is_running"]))
        tests = _theirs(tested, [enrolment])
        return EnrolmentRecord(
            course=enrolment.course,
            term=enrolment.term,
            details=stored | rosters.get(key, {}),
            attributes=attributes.get(key, {}),
            activity=_cells(_theirs(run.activity, [enrolment])),
            attendance=_cells(_theirs(run.attendance, [enrolment])),
            submissions=_cells(_theirs(run.submissions, [enrolment])),
            features=features.get(key, {}),
            scores=learners.scores(db, key),
            test_scores=[
                TestScore(int(model_id), None if pd.isna(day) else int(day), score)
                for model_id, day, score in zip(tests["model_id"], tests["day"], tests["score"], strict=True)
            ],
            assignments=learners.handovers(db, key),
        )

    return [record(enrolment) for enrolment in enrolments]
