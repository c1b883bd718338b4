-- Under a pace, a flag waits for a place before it opens. One in the comparison group never opens.

alter table threshold.decisions
    add per_week integer constraint per_week_is_a_count check (per_week > 0),
    add comparison_share float8 not null default 0 constraint at_most_half check (comparison_share between 0 and 0.5);
alter table threshold.publications add waiting integer not null default 0, add comparison integer not null default 0;
alter table threshold.failures add wants_a_decision boolean not null default false;  -- so an approval answers it
update threshold.failures set wants_a_decision = message like '%`threshold approve%';

-- How many learners reached the queue on each night's date. It outlasts erasures and pruning, so neither frees a place.
create table threshold.arrivals (
    as_of date primary key,
    learners integer not null constraint arrivals_are_a_count check (learners >= 0)
);
insert into threshold.arrivals
select as_of, count(distinct learner_key) from (
    select opened_on as as_of, learner_key from threshold.flags
    union all select as_of, null from threshold.published_nights where not replay
) dates group by as_of;

alter table threshold.flags
    add waiting_since date,  -- null unless it had to wait
    alter opened_on drop not null,  -- when it reached the queue
    drop constraint known_status,
    add constraint known_status check (status in (
        'waiting', 'comparison', 'open', 'snoozed', 'confirmed', 'dismissed', 'contacted', 'do-not-contact', 'closed'
    )),
    add constraint waiting_flags_have_not_opened
        check (status = 'closed' or (status in ('waiting', 'comparison')) = (opened_on is null)),
    add constraint unopened_flags_have_waited
        check (opened_on is not null or waiting_since is not null or status = 'comparison');

create index waiting_flags on threshold.flags (route) include (learner_key, decision_id) where status = 'waiting';

create or replace function threshold.check_flags_have_decision() returns trigger language plpgsql as $$
declare
    used record;
begin
    for used in execute case tg_op
        when 'INSERT' then 'select distinct decision_id, threshold, question, status, status as becomes from written'
        else 'select distinct w.decision_id, w.threshold, w.question, earlier.status, w.status as becomes
              from written w join earlier using (flag_id)
              where w.status = ''comparison'' and earlier.status = ''waiting'' or
                  (w.decision_id, w.threshold, w.score, w.night_id, w.model_id, w.as_of, w.reasons, w.opened_on)
                  is distinct from (earlier.decision_id, earlier.threshold, earlier.score, earlier.night_id,
                      earlier.model_id, earlier.as_of, earlier.reasons, earlier.opened_on)' end
    loop
        perform pg_advisory_xact_lock(threshold.lock_key());
        if not exists (
            select from threshold.decisions d join threshold.decision_states s using (decision_id)
            where s.state = 'in force' and d.decision_id = used.decision_id and d.chosen_threshold = used.threshold
                and d.question = used.question and (used.becomes <> 'comparison' or d.comparison_share > 0)
        ) then
            raise check_violation using constraint = 'flag_needs_decision',
                message = 'a flag needs the decision in force, at its threshold, and a comparison group needs its share';
        elsif used.status not in ('waiting', 'open', case tg_op when 'INSERT' then 'comparison' else 'snoozed' end) then
            raise check_violation using constraint = 'only_open_flags_are_written',
                message = 'a flag starts open, waiting or held back, and keeps its record once it is reviewed or closed';
        end if;
    end loop;
    return null;
end $$;

-- A night may give a waiting flag its turn, and close one that nobody has settled. Any other status comes from a review.
create or replace trigger status_follows_reviews before update on threshold.flags for each row
    when (
        old.status <> new.status and not (old.status = 'waiting' and new.status in ('open', 'comparison'))
        and not (new.status = 'closed' and old.status in ('waiting', 'open', 'snoozed'))
    )
    execute function threshold.check_status();

create trigger opens_once before update of opened_on on threshold.flags for each row
    when (old.opened_on is distinct from new.opened_on and (old.status, new.status) <> ('waiting', 'open'))
    execute function threshold.refuse_change();

-- For the term's forecast. See domain/term.py for the shapes.
alter table threshold.nights add outlook jsonb;

create table threshold.score_paths (
    model_id bigint not null references threshold.models on delete cascade,
    holdout_of bigint not null references threshold.models on delete cascade,  -- another, if this one stands in for it
    enrolments bytea not null,
    scores bytea not null,
    primary key (model_id, holdout_of)
);
