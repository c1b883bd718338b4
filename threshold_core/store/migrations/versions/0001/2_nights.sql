-- A night's work. Scores belong to a sweep, so the model that scores is always one that was swept.

create table threshold.models (
    model_id bigint generated always as identity primary key,
    fingerprint text not null unique,  -- of the training data and settings
    lineage text not null,  -- models of one lineage read the same columns and share a holdout
    load_id bigint not null references threshold.loads,
    trained_at timestamptz not null default now(),
    facts jsonb not null,
    encoding jsonb not null,
    weights bytea not null  -- safetensors
);

create table threshold.nights (
    night_id bigint generated always as identity primary key,
    fingerprint text not null unique,  -- of the date, the data and the settings
    as_of date not null,
    load_id bigint not null references threshold.loads,
    settings jsonb not null,
    started_at timestamptz not null default now(),
    population integer,  -- how many enrolments it has to score
    held jsonb not null default '[]',  -- course runs that it leaves as they are, and why
    model_id bigint references threshold.models,  -- retrained for this night
    sweep_id bigint,  -- of the model that scores
    passed boolean,  -- whether that model met the decision's limits
    shown_at timestamptz,  -- when its sweep was last put before a person; an approval refers to the latest
    warnings text[] not null default '{}'
);

create table threshold.sweeps (
    sweep_id bigint generated always as identity primary key,
    night_id bigint not null references threshold.nights,
    model_id bigint not null references threshold.models,
    days integer[] not null,  -- the course days at which the holdout was taken; empty for one table
    holdout bytea not null,  -- Parquet: each holdout enrolment's score and outcome
    profile jsonb not null,  -- of the holdout's inputs, to measure drift against
    constraint one_sweep_per_model_and_days unique (night_id, model_id, days)
);
alter table threshold.nights add foreign key (sweep_id) references threshold.sweeps;

-- No foreign keys: they would treble the time to write a million scores. Publishing checks the count instead.
create table threshold.scores (
    sweep_id bigint not null,
    enrolment_key bigint not null,
    score threshold.share not null,
    primary key (sweep_id, enrolment_key)
);

create table threshold.scored_blocks (
    sweep_id bigint not null references threshold.sweeps,
    block_digest text not null,
    primary key (sweep_id, block_digest)
);

-- Why the night last failed. The next night that succeeds empties it.
create table threshold.failures (
    failed_at timestamptz not null default now(),
    message text not null
);
