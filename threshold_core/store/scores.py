"""A sweep's scores for tonight's learners, and the examples that they were worked out from."""

from collections.abc import Iterable, Mapping
from datetime import date

import pandas as pd

from threshold_core.domain.examples import Examples
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import SweepSummary
from threshold_core.store.database import Database, array
from threshold_core.store.frames import copy_in, copy_out, pack, unpack

_EARLIER_ROSTERS = """
with changed as materialized (
    select enrolment_key, run_key, true as lost from enrolments where not on_roster
    union all
    select enrolment_key, run_key, false from unnest(%(finished)s::bigint[]) enrolment_key
    join enrolments using (enrolment_key)
), nights_of_runs as materialized (
    select r.run_key, r.course, r.term, b.sweep_id, b.as_of
    from scored_runs b join course_runs r using (run_key) join sweeps using (sweep_id) join nights n using (night_id)
    where n.question = %(question)s and n.load_id >= %(era)s and b.as_of <= %(as_of)s
        and (r.ends_on is null or r.ends_on >= %(as_of)s)
        and r.run_key in (select run_key from changed intersect select unnest(run_keys) from partitions)
), counts as materialized (
    select e.run_key, sweep_id, count(*) as scored, count(*) filter (where lost) as lost,
        count(*) filter (where not lost) as finished
    from scores join enrolments e using (enrolment_key) left join changed using (enrolment_key)
    where sweep_id = any(array(select distinct sweep_id from nights_of_runs)) group by e.run_key, sweep_id
)
select run_key, term, sweep_id, scored, lost, finished from nights_of_runs join counts using (run_key, sweep_id)
order by course, term, as_of desc, sweep_id desc
"""


_FORGET_EXAMPLES = """
lock table tonights_examples in exclusive mode;
with others as (
    table asked_questions
    except select question from sweeps s join nights using (night_id) where s.sweep_id = %(sweep_id)s
)
delete from tonights_examples t where not exists (
    select from sweeps s join nights using (night_id) join others using (question) where s.sweep_id = t.sweep_id
)
"""


def scored_partitions(db: Database, sweep_id: int) -> set[str]:
    """Their digests."""
    return set(db.value("select array(select digest from scored_partitions where sweep_id = %(it)s)", it=sweep_id))


def save(db: Database, sweep_id: int, digest: str, scores: pd.DataFrame) -> None:
    """One partition's scores, whole or not at all. If two workers race, the second writes nothing."""
    with db.transaction():
        claim = "insert into scored_partitions values (%(sweep_id)s, %(digest)s) on conflict do nothing"
        if db.run(claim, sweep_id=sweep_id, digest=digest):
            copy_in(db, "scores", scores.assign(sweep_id=sweep_id).sort_values("enrolment_key"))


def by_enrolment(db: Database, sweep: SweepSummary) -> pd.Series[float] | None:
    """Nothing unless all of the night's are stored."""
    rows = copy_out(db, "select enrolment_key, score from scores where sweep_id = %(it)s", it=sweep.sweep_id)
    scores = pd.Series(rows["score"].to_numpy(float), rows["enrolment_key"].to_numpy(int))
    return scores if len(scores) == sweep.population else None


def keep_examples(db: Database, sweep_id: int, by_digest: Mapping[str, Examples]) -> None:
    """For the later steps of this night, in place of the question's last. Protected attributes are not among them.

    None are kept of a partition that an erasure has rewritten since they were built.
    """
    with db.transaction():
        db.run("select pg_advisory_xact_lock_shared(lock_key())")
        db.run(_FORGET_EXAMPLES, sweep_id=sweep_id)
        for digest, examples in by_digest.items():
            db.run(
                """insert into tonights_examples
                select %(sweep_id)s, digest, %(rows)s, %(features)s, %(facts)s
                from partitions where digest = %(digest)s""",
                sweep_id=sweep_id,
                digest=digest,
                rows=pack(examples.rows),
                features=pack(examples.features),
                facts=pack(examples.facts),
            )


def kept_examples(db: Database, sweep_id: int, digests: list[str]) -> dict[str, Examples]:
    found = {}
    query = "select * from tonights_examples where sweep_id = %(sweep_id)s and digest = any(%(digests)s)"
    for row in db.rows(query, sweep_id=sweep_id, digests=digests):
        rows = unpack(row["rows"])
        found[row["digest"]] = Examples(rows, unpack(row["features"]), rows[[]], unpack(row["facts"]))
    return found


def earlier_rosters(
    db: Database, question: QuestionName, as_of: date, era: int, finished: Iterable[int]
) -> pd.DataFrame:
    """See Inspection. Only the runs that have lost somebody, or in which somebody has finished.

    Call it inside a transaction.
    """
    db.run("set local enable_nestloop = off")  # the planner takes rows that were written moments ago for few
    rows = copy_out(db, _EARLIER_ROSTERS, "term", question=question, as_of=as_of, era=era, finished=array(finished))
    db.run("reset enable_nestloop")
    counts = dict.fromkeys(["run_key", "sweep_id", "scored", "lost", "finished"], int)
    return rows.astype(counts).fillna({"term": ""})


def forget_earlier_rosters(db: Database) -> None:
    db.run("delete from scored_runs")
