"""The SQL files in the folder `0002` beside this one, and what they cannot reach: Parquet values and each load's form.

It uses nothing of the product, so that it goes on doing the same.
"""

import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from alembic import op
from sqlalchemy import Connection, text

revision = "0002"
down_revision = "0001"

AT_RISK, NOT_AT_RISK = "(at risk in schema 0001)", "(not at risk in schema 0001)"
ENROLMENTS = {"table": "learners", "oulad": "studentInfo"}


def _read(value: memoryview) -> pa.Table:
    return pyarrow.parquet.ParquetFile(pa.py_buffer(value)).read()


def _packed(rows: pa.Table) -> bytes:
    packed = io.BytesIO()
    pyarrow.parquet.write_table(rows, packed, compression="zstd")
    return packed.getvalue()


def _of_run(rows: pa.Table, run_key: int) -> pa.Table:
    return rows.append_column("run_key", pa.array([run_key] * len(rows), pa.int64()))


def _with_stand_ins(roster: pa.Table, posted_on: int | None) -> pa.Table:
    outcome = pc.if_else(pc.equal(roster["at_risk"], 1), AT_RISK, NOT_AT_RISK)
    roster = roster.drop_columns("at_risk").append_column("outcome", outcome)
    posted = pc.if_else(pc.is_valid(outcome), pa.scalar(posted_on, pa.float64()), None)
    return roster.append_column("posted_on", posted).rename_columns({"lot": "learner_hash"})


def _rewrite_partition(db: Connection, partition_key: int) -> set[str]:
    """Returns the names of the tables that it has rows of."""
    query = text(
        """select roster, activity, assessments, submissions, run_key, course, r.term,
            starts_on - date '1970-01-01' as starts_on, ends_on - date '1970-01-01' as ends_on,
            (select max(posted_on) - date '1970-01-01' from threshold.enrolments where run_key = r.run_key) as posted_on
        from threshold.partitions join threshold.course_runs r on run_key = run_keys[1] where partition_key = :it"""
    )
    block = db.execute(query, {"it": partition_key}).mappings().one()
    tables = {name: _read(block[name]) for name in ("activity", "assessments", "submissions") if block[name]}
    with_rows = {name for name, rows in tables.items() if len(rows)}
    runs = pa.table({name: [block[name]] for name in ("run_key", "course", "term", "starts_on", "ends_on")})
    db.execute(
        text(
            """update threshold.partitions
            set runs = :runs, roster = :roster, assessments = :assessments, active_on = :days,
                tables = :tables, attendance = :attendance
            where partition_key = :it"""
        ),
        {
            "runs": _packed(runs),
            "roster": _packed(_of_run(_with_stand_ins(_read(block["roster"]), block["posted_on"]), block["run_key"])),
            "assessments": _packed(_of_run(tables["assessments"], block["run_key"])) if tables else None,
            "days": sorted(pc.unique(tables["activity"]["date"]).to_pylist()) if tables else [],
            "tables": sorted(with_rows),
            "attendance": _packed(pa.table({"enrolment_key": pa.array([], pa.int64())})) if tables else None,
            "it": partition_key,
        },
    )
    return with_rows


def _fill_loads(db: Connection, stored_tables: set[str]) -> None:
    """A form that is not complete holds the least that the source must have."""
    meaning, before = 0, None
    seen: set[str] = set()
    has_reviewers = db.scalar(
        text("select exists (select from threshold.enrolments where on_roster and reviewer > '')")
    )
    for load in db.execute(text("select * from threshold.loads order by load_id")).mappings().all():
        source = load["source"]
        default = ["fail", "withdrawn"] if source["format"] == "oulad" else ["1"]
        at_risk = sorted({value.lower() for value in source["at_risk"]}) or default
        unknown = sorted({value.lower() for value in source["unknown"]})
        meaning, before = meaning + ((at_risk, unknown) != before), (at_risk, unknown)
        seen |= {value.lower() for value in load["at_risk_means"]}
        tables: dict[str, list[str]] = {name: [] for name in stored_tables if source["format"] == "folder"}
        if has_reviewers:
            tables[ENROLMENTS.get(source["format"], "enrolments")] = ["reviewer"]
        form: dict[str, object] = {
            "tables": tables,
            "at_risk": at_risk,
            "unknown": unknown,
            "seen": sorted(seen & set(at_risk)),
            "stand_ins": {AT_RISK: 1, NOT_AT_RISK: 0},
            "complete": False,
        }
        db.execute(
            text("update threshold.loads set form = :form, meaning = :meaning where load_id = :it"),
            {"form": json.dumps(form), "meaning": meaning, "it": load["load_id"]},
        )
    db.execute(text("alter table threshold.loads alter form set not null, alter meaning set not null"))


def upgrade() -> None:
    db = op.get_bind()
    for path in sorted((Path(__file__).parent / revision).glob("*.sql")):
        db.exec_driver_sql(path.read_text(encoding="utf-8"), execution_options={"no_parameters": True})
    stored_tables: set[str] = set()
    for partition_key in db.scalars(text("select partition_key from threshold.partitions")).all():
        stored_tables |= _rewrite_partition(db, partition_key)
    db.execute(text("alter table threshold.partitions alter runs set not null"))
    _fill_loads(db, stored_tables)
