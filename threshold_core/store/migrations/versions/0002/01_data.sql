-- The form of each load, and outcomes as given. The Python beside this folder fills what needs the Parquet values.

alter table threshold.loads
    add form jsonb,  -- see domain/form.py
    add meaning integer,  -- goes up whenever the outcome comes to mean something else
    add news text[] not null default '{}';  -- what a night left out, because no person has loaded it

alter table threshold.enrolments
    add own_starts_on date,
    add own_ends_on date,
    add outcome text,  -- at_risk is its class under the latest load
    add posted_on date;  -- when a load first brought the outcome, if the course run had not ended by then

-- A platform may move an enrolment to another course run.
create or replace trigger keeps_its_learner before update of learner_key on threshold.enrolments
    execute function threshold.refuse_change();

update threshold.enrolments e
set outcome = case when at_risk then '(at risk in schema 0001)' else '(not at risk in schema 0001)' end,
    posted_on = (select loaded_on from threshold.course_runs r where r.run_key = e.run_key and loaded_on <= r.ends_on)
from (
    select (loaded_at at time zone (source ->> 'time_zone'))::date as loaded_on
    from threshold.loads order by load_id desc limit 1
) latest
where at_risk is not null;

-- Each block becomes a partition of its own. The next load cuts them afresh.
alter table threshold.blocks rename to partitions;
alter table threshold.partitions rename block_key to partition_key;
alter table threshold.partitions
    drop constraint one_block_per_part,
    add term text,
    alter part set default 0,
    add run_keys bigint[] default '{}',
    add runs bytea,
    add attendance bytea,
    add tables text[] not null default '{}',  -- of events, that it has rows of
    add active_on integer[] not null default '{}',  -- day numbers that have any activity
    add last_export text;  -- a hash of the term's events in the last load. The same again would change nothing

alter table threshold.partitions alter attendance set storage external;

create table threshold.awards (
    learner_key bigint not null references threshold.learners,
    awarded_on date not null,
    primary key (learner_key, awarded_on)
);

alter table threshold.course_runs add results_posted boolean not null default false;
update threshold.course_runs set results_posted = true
where run_key in (select run_key from threshold.partitions where results_posted);

update threshold.partitions p set term = placed.term, run_keys = array[p.run_key], part = placed.part
from (
    select partition_key, r.term, row_number() over (order by r.term collate "C", course collate "C", part) as part
    from threshold.partitions join threshold.course_runs r using (run_key)
) placed
where placed.partition_key = p.partition_key;
alter table threshold.partitions drop run_key, drop results_posted, alter term set not null, alter run_keys set not null;

alter table threshold.scored_blocks rename to scored_partitions;
alter table threshold.scored_partitions rename block_digest to digest;

-- The features of the latest night, as Parquet, so that its steps build them once.
create table threshold.tonights_examples (
    sweep_id bigint not null references threshold.sweeps on delete cascade,
    digest text not null,  -- of the partition
    rows bytea not null,
    features bytea not null,
    facts bytea not null,
    primary key (sweep_id, digest)
);
alter table threshold.tonights_examples
    alter rows set storage external, alter features set storage external, alter facts set storage external;

update threshold.models set facts = facts || '{"roc_auc": null, "beats_chance": true}';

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

-- The course runs whose history is stored. Others are kept for their flags alone.
create view threshold.stored_runs as
select * from threshold.course_runs where run_key in (select unnest(run_keys) from threshold.partitions);

-- Keyed hashes of what tells the learner if their id changes. In schema 0001 that was the id alone.
alter table threshold.erasures add mark_hashes bytea[] not null default '{}', disable trigger append_only;
update threshold.erasures set mark_hashes = array[id_hash];
alter table threshold.erasures enable trigger append_only;

alter table threshold.nights add idle boolean not null default false;  -- a term is running, with nobody to score
