"""Prunes old nights."""

from datetime import date

from threshold_core.store.database import Database

_PRUNE = """
create temp table old on commit drop as
select night_id from nights
where as_of < %(before)s
    and night_id not in (select night_id from sweeps join scored_runs using (sweep_id) join course_runs using (run_key)
                         where ends_on is null or ends_on >= %(before)s)
    and night_id not in (
        select distinct on (question) night_id from published_nights where not replay and population > 0
        order by question, publication_id desc
    ) and night_id not in (  -- or a decision that a later scorer has ended would come back
        select distinct on (question) night_id from nights order by question, edition desc, night_id desc
    );

delete from scores where sweep_id in (select sweep_id from sweeps join old using (night_id));
delete from scored_partitions where sweep_id in (select sweep_id from sweeps join old using (night_id));

-- A flag's audit needs its night and model, and a decision's needs the sweep that was on show.
delete from old where night_id in (
    select night_id from flags union select night_id from decisions join sweeps using (sweep_id)
);

delete from publications where night_id in (table old);
update nights set sweep_id = null where night_id in (table old);
delete from sweeps where night_id in (table old);
delete from nights where night_id in (table old);
delete from models where load_id < (select max(load_id) from loads) and model_id not in (
    select model_id from sweeps union select model_id from nights where model_id is not null
    union select model_id from flags union select model_id from decisions
);
"""


def prune(db: Database, before: date) -> None:
    """Remove the scores of nights before a date, and then whatever no flag, decision or later night needs."""
    if db.exists("select from nights where as_of < %(before)s", before=before):
        with db.exclusive():
            db.run(_PRUNE, before=before)
