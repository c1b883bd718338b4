-- No review, no contact.

create table threshold.flags (
    flag_id bigint generated always as identity primary key,
    enrolment_key bigint not null references threshold.enrolments,
    status text not null default 'open' constraint known_status
        check (status in ('open', 'snoozed', 'confirmed', 'dismissed', 'contacted', 'do-not-contact', 'closed')),
    opened_on date not null,
    -- Each night rewrites these while the flag is open. After that they are the record of why it was raised.
    as_of date not null,
    score threshold.share not null,
    threshold threshold.share not null,
    reasons text[],
    days_silent integer,
    night_id bigint not null references threshold.nights,
    model_id bigint not null references threshold.models,
    decision_id bigint not null references threshold.decisions,
    snoozed_until date,
    closed_because text,
    -- Filled by triggers, so that a caseload is read from this table alone.
    learner_key bigint not null,
    run_key bigint not null,
    route text not null,
    is_repeat boolean not null,  -- an earlier flag of the enrolment was reviewed
    constraint score_reaches_threshold check (score >= threshold),
    constraint closed_flags_say_why check ((status = 'closed') = (closed_because is not null))
);
create unique index one_open_flag_per_enrolment on threshold.flags (enrolment_key) where status in ('open', 'snoozed');
create index flags_by_enrolment on threshold.flags (enrolment_key, flag_id);

create index flags_by_learner on threshold.flags (learner_key);
create index flags_by_route on threshold.flags (route, status);
create index caseloads on threshold.flags (route, is_repeat, score desc, flag_id)
    include (learner_key, run_key, opened_on, snoozed_until, days_silent, decision_id) where status in ('open', 'snoozed');

-- A flag reaches the staff who have its route among theirs.
create function threshold.route_of(e threshold.enrolments) returns text language sql stable
return coalesce(
    'user:' || e.assigned_to,
    'reviewer:' || lower(e.reviewer),
    (select 'course:' || lower(course) from threshold.course_runs where run_key = e.run_key)
);

create function threshold.place_flag() returns trigger language plpgsql as $$
begin
    select e.learner_key, e.run_key, threshold.route_of(e) into new.learner_key, new.run_key, new.route
    from threshold.enrolments e where e.enrolment_key = new.enrolment_key;
    new.is_repeat := exists (select from threshold.flags where enrolment_key = new.enrolment_key and status <> 'closed');
    return new;
end $$;

create function threshold.reroute_flags() returns trigger language plpgsql as $$
begin
    update threshold.flags set route = threshold.route_of(new) where enrolment_key = new.enrolment_key;
    return null;
end $$;

create trigger place_flag before insert on threshold.flags for each row execute function threshold.place_flag();
create trigger reroute_flags after update on threshold.enrolments for each row
    when ((old.reviewer, old.assigned_to) is distinct from (new.reviewer, new.assigned_to))
    execute function threshold.reroute_flags();

create table threshold.reviews (
    review_id bigint generated always as identity primary key,
    flag_id bigint not null references threshold.flags,
    action text not null constraint known_action
        check (action in ('confirm', 'dismiss', 'snooze', 'contacted', 'do-not-contact')),
    reviewer threshold.words not null,
    note text,
    snoozed_until date,
    corrects boolean not null default false,  -- knowingly overrides another reviewer
    reviewed_at timestamptz not null default now(),
    constraint snoozes_have_a_date check ((action = 'snooze') = (snoozed_until is not null))
);
create index reviews_by_flag on threshold.reviews (flag_id, review_id);

create function threshold.status_after(action text) returns text language sql immutable
return case action when 'confirm' then 'confirmed' when 'dismiss' then 'dismissed' when 'snooze' then 'snoozed'
    else action end;

create function threshold.check_flags_have_decision() returns trigger language plpgsql as $$
declare
    used record;
begin
    for used in execute case tg_op
        when 'INSERT' then 'select distinct decision_id, threshold, status from written'
        else 'select distinct w.decision_id, w.threshold, earlier.status from written w join earlier using (flag_id)
              where (w.decision_id, w.threshold, w.score, w.night_id, w.model_id, w.as_of, w.reasons) is distinct from
                  (earlier.decision_id, earlier.threshold, earlier.score, earlier.night_id, earlier.model_id,
                   earlier.as_of, earlier.reasons)' end
    loop
        perform pg_advisory_xact_lock(threshold.lock_key());
        if not exists (
            select from threshold.decisions d join threshold.decision_states s using (decision_id)
            where s.state = 'in force' and d.decision_id = used.decision_id and d.chosen_threshold = used.threshold
        ) then
            raise check_violation using constraint = 'flag_needs_decision',
                message = 'a flag needs the decision in force, at its threshold';
        elsif used.status <> 'open' and (tg_op = 'INSERT' or used.status <> 'snoozed') then
            raise check_violation using constraint = 'only_open_flags_are_written',
                message = 'a flag starts open, and keeps its record once it is reviewed or closed';
        end if;
    end loop;
    return null;
end $$;

create trigger new_flags_need_decision after insert on threshold.flags referencing new table as written
    execute function threshold.check_flags_have_decision();
create trigger changed_flags_need_decision after update on threshold.flags
    referencing new table as written old table as earlier execute function threshold.check_flags_have_decision();

-- A status comes from the latest review. The one exception is that a night closes an open flag.
create function threshold.check_status() returns trigger language plpgsql as $$
begin
    if old.status = 'closed' or new.status is distinct from (
        select threshold.status_after(action) from threshold.reviews
        where flag_id = new.flag_id order by review_id desc limit 1
    ) then
        raise check_violation using constraint = 'status_follows_reviews',
            message = 'a flag''s status changes only through a review';
    end if;
    return new;
end $$;

create trigger status_follows_reviews before update on threshold.flags for each row
    when (old.status <> new.status and not (new.status = 'closed' and old.status in ('open', 'snoozed')))
    execute function threshold.check_status();

-- Otherwise a confirmed flag could be pointed at somebody whom nobody reviewed.
create trigger keeps_its_enrolment before update of flag_id, enrolment_key, learner_key, opened_on on threshold.flags
    execute function threshold.refuse_change();
create trigger keeps_its_learner before update of learner_key, run_key on threshold.enrolments
    execute function threshold.refuse_change();

-- History gives way only to an erasure, and an erasure commits only if it is whole.
create function threshold.refuse_unless_erasing() returns trigger language plpgsql as $$
begin
    if tg_op = 'DELETE' and exists (
        select from threshold.flags f join threshold.erasures using (learner_key) where f.flag_id = old.flag_id
    ) then
        return old;
    -- An erasure also blots the learner out of notes about others.
    elsif tg_op = 'UPDATE' and to_jsonb(new) - 'note' = to_jsonb(old) - 'note'
        and exists (select from threshold.erasures where erased_at = now()) then
        return new;
    end if;
    raise check_violation using constraint = 'append_only',
        message = format('%s on %s is refused: its history is append-only', tg_op, tg_table_name);
end $$;

create function threshold.check_erasure() returns trigger language plpgsql as $$
begin
    if exists (select from threshold.learners where learner_key = new.learner_key) then
        raise check_violation using constraint = 'erasures_are_whole', message = 'an erasure must remove the learner';
    end if;
    return null;
end $$;

create constraint trigger erasures_are_whole after insert on threshold.erasures initially deferred
    for each row execute function threshold.check_erasure();
create trigger append_only before update or delete or truncate on threshold.erasures
    execute function threshold.refuse_change();
create trigger append_only before delete on threshold.flags for each row
    execute function threshold.refuse_unless_erasing();
create trigger append_only before update or delete on threshold.reviews for each row
    execute function threshold.refuse_unless_erasing();
create trigger never_emptied before truncate on threshold.flags execute function threshold.refuse_change();
create trigger never_emptied before truncate on threshold.reviews execute function threshold.refuse_change();
