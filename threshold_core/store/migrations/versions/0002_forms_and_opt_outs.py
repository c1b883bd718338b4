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


def _rewrite_block(db: Connection, block_key: int) -> set[str]:
    """Gives its roster stand-in outcomes. Returns the names of the tables that it has rows of."""
    query = text(
        "select roster, activity, assessments, submissions, run_key from threshold.blocks where block_key = :it"
    )
    block = db.execute(query, {"it": block_key}).mappings().one()
    tables = {name: _read(block[name]) for name in ("activity", "assessments", "submissions") if block[name]}
    roster = _read(block["roster"])
    query = text("select max(posted_on) - date '1970-01-01' from threshold.enrolments where run_key = :it")
    posted_on = pa.scalar(db.scalar(query, {"it": block["run_key"]}), pa.float64())
    outcome = pc.if_else(pc.equal(roster["at_risk"], 1), AT_RISK, NOT_AT_RISK)
    roster = roster.drop_columns("at_risk").append_column("outcome", outcome)
    roster = roster.append_column("posted_on", pc.if_else(pc.is_valid(outcome), posted_on, None))
    packed = io.BytesIO()
    pyarrow.parquet.write_table(roster, packed, compression="zstd")
    active_on = sorted(pc.unique(tables["activity"]["date"]).to_pylist()) if tables else []
    db.execute(
        text("update threshold.blocks set roster = :roster, active_on = :days where block_key = :it"),
        {"roster": packed.getvalue(), "days": active_on, "it": block_key},
    )
    return {name for name, rows in tables.items() if len(rows)}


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
    for block_key in db.scalars(text("select block_key from threshold.blocks")).all():
        stored_tables |= _rewrite_block(db, block_key)
    _fill_loads(db, stored_tables)
