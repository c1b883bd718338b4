-- No decision, no flags.

create table threshold.decisions (
    decision_id bigint generated always as identity primary key,
    chosen_threshold threshold.share not null,
    why threshold.words not null,
    must_not_be_used_for text[] not null constraint must_not_list_is_filled
        check (cardinality(must_not_be_used_for::threshold.words[]) > 0
               and array_position(must_not_be_used_for, null) is null),
    human_in_the_loop threshold.words not null,
    review_by date not null,  -- the last day in force, in time_zone
    time_zone text not null default 'UTC',
    min_recall threshold.share,
    max_flagged integer constraint max_flagged_is_a_count check (max_flagged >= 0),
    approved_by threshold.words not null,
    approved_at timestamptz not null default now(),
    model_id bigint not null references threshold.models,
    sweep_id bigint not null references threshold.sweeps,
    figures jsonb not null  -- the sweep's row at the chosen threshold
);

create table threshold.revocations (
    decision_id bigint primary key references threshold.decisions,
    revoked_by threshold.words not null,
    why threshold.words not null,
    revoked_at timestamptz not null default now()
);

-- Only the latest decision can be in force, so revoking it revives none.
create view threshold.decision_states as
select d.decision_id,
    case
        when r.decision_id is not null then 'revoked'
        when d.review_by < (coalesce(d.superseded_at, statement_timestamp()) at time zone d.time_zone)::date then 'expired'
        when d.superseded_at is not null then 'superseded'
        else 'in force'
    end as state
from (select *, lead(approved_at) over (order by decision_id) as superseded_at from threshold.decisions) d
left join threshold.revocations r using (decision_id);

create table threshold.publications (
    publication_id bigint generated always as identity primary key,
    night_id bigint not null references threshold.nights,
    sweep_id bigint not null references threshold.sweeps,
    decision_id bigint not null references threshold.decisions,
    replay boolean not null,  -- of a date before the latest night: it left the queue alone
    opened integer not null,
    kept integer not null,
    closed integer not null,
    drift text[] not null,
    published_at timestamptz not null default now()
);

create view threshold.published_nights as
select p.*, n.as_of, n.population, n.held, s.model_id
from threshold.publications p join threshold.nights n using (night_id) join threshold.sweeps s on s.sweep_id = p.sweep_id;

-- The night that the queue stands at. Replays, and nights with nobody to score, do not move it.
create view threshold.latest_night as
select * from threshold.published_nights where not replay and population > 0 order by publication_id desc limit 1;

create function threshold.refuse_change() returns trigger language plpgsql as $$
begin
    raise check_violation using constraint = 'append_only',
        message = format('%s on %s is refused: its history is append-only', tg_op, tg_table_name);
end $$;

create function threshold.take_lock() returns trigger language plpgsql as $$
begin
    perform pg_advisory_xact_lock(threshold.lock_key());
    return null;
end $$;

create trigger append_only before update or delete or truncate on threshold.decisions
    execute function threshold.refuse_change();
create trigger append_only before update or delete or truncate on threshold.revocations
    execute function threshold.refuse_change();
create trigger take_lock before insert on threshold.decisions execute function threshold.take_lock();
create trigger take_lock before insert on threshold.revocations execute function threshold.take_lock();
