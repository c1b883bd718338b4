-- Around the cases: who was given which, which requests have been stored, and what the morning email has told of.

create table threshold.assignments (
    assignment_id bigint primary key default threshold.next_entry_id(),
    assigned_by threshold.words not null,
    assigned_to threshold.words not null,
    taken_from text[] not null,  -- the reviewers who had any of them
    learners integer not null,
    assigned_at timestamptz not null default now(),
    undone_by threshold.words,
    undone_at timestamptz
);

create table threshold.assigned_enrolments (
    enrolment_key bigint not null references threshold.enrolments on delete cascade,
    assignment_id bigint not null references threshold.assignments,
    was text,  -- the enrolment's `assigned_to` before
    primary key (enrolment_key, assignment_id)
);
create index enrolments_by_assignment on threshold.assigned_enrolments (assignment_id);

-- A request of many entries that comes again gets its first answer. Both keys are hashes.
create table threshold.requests (
    made_by threshold.words not null,
    request_key text not null,
    content_key text not null,
    learner_keys bigint[] not null,
    entry_ids bigint[] not null,
    primary key (made_by, request_key)
);

create table threshold.announcements (
    username threshold.words primary key,
    concerns text[] not null  -- those in their queue at the last morning email, by concern_name
);
