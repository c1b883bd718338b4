-- What was loaded. Nights read the blocks; reviewers and SQL users read the rows.

create domain threshold.words as text constraint not_blank check (value ~ '[^[:space:]\u00a0]');

-- NaN sorts above every number, so the upper bound refuses it too.
create domain threshold.share as float8 constraint between_0_and_1 check (value >= 0 and value <= 1);

-- Held by loading, publishing, approving, revoking and erasing; reviews hold it shared.
create function threshold.lock_key() returns bigint language sql immutable return 8388080098704255087;

create table threshold.loads (
    load_id bigint generated always as identity primary key,
    loaded_at timestamptz not null default now(),
    source jsonb not null,
    stamp text not null,
    digest text not null,
    id_scope text not null,
    columns jsonb not null,
    at_risk_means text[] not null,  -- the outcome values that count as at risk
    afresh boolean not null  -- loaded with --replace: nothing before it counts
);

create table threshold.learners (
    learner_key bigint generated always as identity primary key,
    id_scope text collate "C" not null,  -- blank, unless the ids are the row numbers of one file
    learner_id text collate "C" not null,
    name text,
    email text,
    phone text,
    do_not_contact boolean not null default false,
    constraint one_learner_per_id unique (learner_id, id_scope)
);

create table threshold.course_runs (
    run_key bigint generated always as identity primary key,
    course text not null,
    term text not null,
    starts_on date,
    ends_on date,
    last_sweep_id bigint,  -- its last published scores, against which a shrunken roster shows
    constraint one_run_per_course_and_term unique (course, term)
);

create table threshold.enrolments (
    enrolment_key bigint generated always as identity primary key,
    learner_key bigint not null references threshold.learners,
    run_key bigint not null references threshold.course_runs,
    on_roster boolean not null default true,
    at_risk boolean,
    withdrawn_on date,
    has_left boolean not null default false,  -- by the outcome, where no date says when
    reviewer text,
    assigned_to text,  -- a login, chosen by an approver; it overrides the reviewer value
    constraint one_enrolment_per_learner_and_run unique (learner_key, run_key)
);
create index enrolments_by_run on threshold.enrolments (run_key);

-- Each bytea is a Parquet file, which is compressed already.
create table threshold.blocks (
    block_key bigint generated always as identity primary key,
    run_key bigint not null references threshold.course_runs,
    part integer not null,
    digest text not null,
    results_posted boolean not null,
    roster bytea not null,
    attributes bytea not null,
    activity bytea,
    assessments bytea,
    submissions bytea,
    constraint one_block_per_part unique (run_key, part)
);
alter table threshold.blocks
    alter roster set storage external, alter attributes set storage external, alter activity set storage external,
    alter assessments set storage external, alter submissions set storage external;

-- Who may use the pages. Airflow holds the logins.
create table threshold.staff (
    username threshold.words primary key,
    is_approver boolean not null,
    routes text[] not null  -- see route_of
);

-- The fact of an erasure, without the identity. The keyed hash lets later loads leave the learner out.
create table threshold.erasures (
    erasure_id bigint generated always as identity primary key,
    id_hash bytea not null unique,
    learner_key bigint,
    erased_by threshold.words not null,
    erased_at timestamptz not null default now()
);
create table threshold.erasure_salt as select uuid_send(gen_random_uuid()) as salt;
