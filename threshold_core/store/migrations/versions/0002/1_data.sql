-- The form of each load, and outcomes as given. The Python beside this folder fills what needs the Parquet values.

alter table threshold.loads
    add form jsonb,  -- see form.py
    add meaning integer,  -- goes up whenever the outcome comes to mean something else
    add news text[] not null default '{}';  -- what a night left out, because no person has loaded it

alter table threshold.enrolments
    add outcome text,  -- at_risk is its class under the latest load
    add posted_on date;  -- when a load first brought the outcome, if the course run had not ended by then

update threshold.enrolments e
set outcome = case when at_risk then '(at risk in schema 0001)' else '(not at risk in schema 0001)' end,
    posted_on = (select loaded_on from threshold.course_runs r where r.run_key = e.run_key and loaded_on <= r.ends_on)
from (
    select (loaded_at at time zone (source ->> 'time_zone'))::date as loaded_on
    from threshold.loads order by load_id desc limit 1
) latest
where at_risk is not null;

alter table threshold.blocks
    add active_on integer[] not null default '{}',  -- day numbers that have any activity
    add last_export text;  -- a hash of the events that the last load brought. The same again would change nothing

-- Each course run's last seven nights of published scores, against which a shrunken roster shows.
create table threshold.scored_runs (
    run_key bigint not null references threshold.course_runs,
    sweep_id bigint not null references threshold.sweeps on delete cascade,
    as_of date not null,
    primary key (run_key, sweep_id)
);
insert into threshold.scored_runs
select run_key, last_sweep_id, as_of
from threshold.course_runs join threshold.sweeps on sweep_id = last_sweep_id join threshold.nights using (night_id);
alter table threshold.course_runs drop last_sweep_id;

alter table threshold.erasures add loose_hash bytea;  -- of what tells the learner if their id changes

alter table threshold.nights add idle boolean not null default false;  -- a term is running, with nobody to score
