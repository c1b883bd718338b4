"""A load writes only what has changed, and many rows at once. What is stored must not show how it got there."""

import numpy as np
import pandas as pd
import pytest
from support import TODAY, export_on, later, learners_table, with_cells

from threshold_core.domain import schemas
from threshold_core.store import blobs, bulk, frames, loads, partitions

SHAPE = """
select pg_get_constraintdef(oid) || conname || convalidated as it from pg_constraint
where conrelid in ('learners'::regclass, 'enrolments'::regclass)
union all select indexdef from pg_indexes where tablename in ('learners', 'enrolments') order by 1
"""


def people_of(threshold):
    stored = threshold.everything()
    return stored["learners"], stored["enrolments"], threshold.sql(SHAPE)


def events_of(threshold):
    """By term and table."""
    with threshold.connected() as db:
        college = partitions.college(db, loads.latest(db).form)
        return {
            (partition.term, name): rows
            for partition in college.partitions
            for name, rows in vars(college.archive.events(partition.partition_key)).items()
        }


def assert_same_events(one, other):
    ours, theirs = events_of(one), events_of(other)
    assert ours.keys() == theirs.keys()
    for key, rows in ours.items():
        pd.testing.assert_frame_equal(rows, theirs[key], obj=str(key))


@pytest.mark.parametrize("size", [0, 1, 65_536, pytest.param(200_000, marks=pytest.mark.drill)])
def test_a_partial_read_has_all_the_activity_before_its_date(size):
    rng = np.random.default_rng(size)
    activity = schemas.blank(schemas.ACTIVITY).reindex(range(size), fill_value=None)
    activity = activity.assign(
        enrolment_key=rng.integers(1, 50, size),
        date=np.sort(rng.integers(0, 12, size)),
        kind=pd.Categorical(rng.choice(["quiz", "forum"], size)),
    )
    packed = frames.pack(activity, schemas.ACTIVITY)
    whole = frames.unpack(packed, schemas.ACTIVITY)
    for until in range(14):
        part = frames.unpack_until(packed, schemas.ACTIVITY, until)
        pd.testing.assert_frame_equal(part, whole[: len(part)])
        assert len(part) >= (whole["date"] < until).sum()
    assert len(frames.unpack_until(packed, schemas.ACTIVITY, 1)) == min(size, 65_536)


def partitions_of(threshold):
    return {row["term"]: row["partition_key"] for row in threshold.sql("select term, partition_key from partitions")}


def test_constraints_that_are_checked_at_the_end_leave_the_same_rows_and_the_same_schema(fresh, monkeypatch):
    row_by_row, at_once, beside_a_reader = fresh(), fresh(), fresh()
    row_by_row.load_table(learners_table())
    monkeypatch.setattr(bulk, "MANY_ROWS", 1)
    constraint = "select oid from pg_constraint where conname = 'one_learner_per_id'"
    before = at_once.sql(constraint)
    at_once.load_table(learners_table())
    assert at_once.sql(constraint) != before
    with beside_a_reader.connected() as db, db.transaction():
        db.run("select from enrolments")
        beside_a_reader.load_table(learners_table())
    assert people_of(row_by_row) == people_of(at_once) == people_of(beside_a_reader)

    before = at_once.sql(constraint)
    for threshold in (row_by_row, at_once):
        threshold.load_table(learners_table(600, 200))
    assert at_once.sql(constraint) == before
    assert people_of(row_by_row) == people_of(at_once)


def test_a_load_rewrites_only_the_people_who_differ(threshold):
    table = learners_table().assign(reviewer="Ravi")
    threshold.load_table(table)
    versions = """select learner_id, l.xmin::text || e.xmin::text as it
        from learners l join enrolments e using (learner_key)"""
    before = threshold.sql(versions)
    table.loc[497, "outcome"], table.loc[498, "reviewer"], table.loc[499, "email"] = "Pass", "", "new@example.org"
    threshold.load_table(table.drop(496))
    changed = [row["learner_id"] for row in threshold.sql(versions) if row not in before]
    assert sorted(changed) == ["L0496", "L0497", "L0498", "L0499"]


@pytest.mark.parametrize("seed", range(3))
def test_nights_of_whole_shuffled_and_one_day_exports_store_what_one_load_does(college, fresh, simulated, seed):
    rng, before = np.random.default_rng(seed), partitions_of(college)
    for days, is_whole in enumerate(rng.permutation([True, False, False]), start=1):
        export = export_on(simulated, later(days))
        activity = export["activity"].sample(frac=1, random_state=rng)
        yesterdays = activity[activity["date"] == pd.Timestamp(later(days - 1))]
        college.night(export | {"activity": activity if is_whole else yesterdays}, later(days))
    at_once = fresh()
    at_once.load_folder(export)
    assert_same_events(college, at_once)
    assert [term for term, key in partitions_of(college).items() if key != before[term]] == ["T3"]


def test_a_correction_to_one_table_of_a_finished_term_keeps_its_others(college, fresh, simulated):
    export = with_cells(export_on(simulated, TODAY), "assessments", [0], weight=3)
    college.night(export | {name: export[name].iloc[:0] for name in ("activity", "submissions")})
    at_once = fresh()
    at_once.load_folder(export)
    assert_same_events(college, at_once)


def test_large_values_come_back_as_they_went_in(threshold):
    row = {"empty": b"", "large": np.random.default_rng(0).bytes(3_000_000)}
    with threshold.connected() as db, db.transaction():
        db.run("create temp table kept (empty bytea, large bytea, missing bytea, words text) on commit drop")
        assert blobs.first_row(db, "select large from kept") == []
        blobs.insert(db, "kept", row | {"words": "é\\n".encode()})
        query = "select empty, large, missing from kept where words = %(it)s"
        assert blobs.first_row(db, query, it="é\\n") == [*row.values(), b""]
