-- The comparison group: learners who would have reached the queue, and get the usual support instead.

create table threshold.comparison_secret as
select uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) as secret;

-- A number from 0 up to 1. A learner is in a term's comparison group if theirs is under the share.
create function threshold.lot_of(secret bytea, person_key bigint, term text) returns float8 language sql stable
return ('x' || left(encode(sha256(secret || convert_to(person_key::text || ' ' || term, 'utf8')), 'hex'), 12))::bit(48)::bigint
    / 2::float8 ^ 48;

-- Each learner whose turn for the queue first came, in a term, while the decision asked for a comparison group.
create table threshold.draws (
    enrolment_key bigint primary key references threshold.enrolments,  -- any of the term's, so that renaming it is safe
    learner_key bigint not null references threshold.learners,
    drawn_on date not null,
    share float8 not null constraint draws_have_a_share check (share > 0 and share <= 0.5),
    in_comparison boolean not null,
    decision_id bigint not null references threshold.decisions
);
create index draws_by_learner on threshold.draws (learner_key);
create trigger append_only before update or delete on threshold.draws for each row
    execute function threshold.refuse_unless_erasing();
create trigger never_emptied before truncate on threshold.draws execute function threshold.refuse_change();

-- For every role but the owner. A waiting flag is hidden too, or its vanishing would show where it went.
alter table threshold.flags enable row level security;
create policy hides_the_comparison_group on threshold.flags using (opened_on is not null);

-- A night takes account of the contacts that had been entered when it started.
alter table threshold.nights add last_entry bigint not null default 0;
create index contacts_made on threshold.reviews (review_id) where result = 'reached';
