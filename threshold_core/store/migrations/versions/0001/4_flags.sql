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
    night_id bigint not null references threshold.nights,
    model_id bigint not null references threshold.models,
    decision_id bigint not null references threshold.decisions,
    snoozed_until date,
    closed_because text,
    constraint score_reaches_threshold check (score >= threshold),
    constraint closed_flags_say_why check ((status = 'closed') = (closed_because is not null))
);
create unique index one_open_flag_per_enrolment on threshold.flags (enrolment_key) where status in ('open', 'snoozed');
create index flags_by_enrolment on threshold.flags (enrolment_key, flag_id);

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
create trigger keeps_its_enrolment before update of flag_id, enrolment_key, opened_on on threshold.flags
    execute function threshold.refuse_change();
create trigger keeps_its_learner before update of learner_key, run_key on threshold.enrolments
    execute function threshold.refuse_change();
create trigger append_only before delete or truncate on threshold.flags execute function threshold.refuse_change();
create trigger append_only before update or delete or truncate on threshold.reviews
    execute function threshold.refuse_change();

-- Decisions whose open flags may be worked on: none at all unless one is in force.
create view threshold.standing_decisions as
select decision_id from threshold.decision_states
where state in ('in force', 'superseded') and exists (select from threshold.decision_states where state = 'in force');

create function threshold.check_review() returns trigger language plpgsql as $$
declare
    flag threshold.flags;
    latest threshold.reviews;
begin
    perform pg_advisory_xact_lock_shared(threshold.lock_key());
    select * into flag from threshold.flags where flag_id = new.flag_id for update;
    if not found then
        raise check_violation using constraint = 'review_is_allowed', message = format('There is no flag %s.', new.flag_id);
    end if;
    -- The id was drawn before the wait for the flag; draw it again so that ids follow the order of effect.
    new.review_id := nextval(pg_get_serial_sequence('threshold.reviews', 'review_id'));
    select * into latest from threshold.reviews where flag_id = new.flag_id order by review_id desc limit 1;
    if flag.status = 'closed' then
        raise check_violation using constraint = 'review_is_allowed',
            message = format('Flag %s has closed: %s.', flag.flag_id, flag.closed_because);
    elsif new.action in ('confirm', 'snooze')
        and flag.decision_id not in (select decision_id from threshold.standing_decisions) then
        raise check_violation using constraint = 'review_needs_decision',
            message = format('Flag %s is held: its decision is no longer in force.', flag.flag_id);
    elsif new.action = 'contacted' and flag.status not in ('confirmed', 'contacted') then
        raise check_violation using constraint = 'review_is_allowed',
            message = format('Flag %s is %s. Only a confirmed flag leads to contact.', flag.flag_id, flag.status);
    elsif flag.status = threshold.status_after(new.action) and new.action <> 'snooze'
        or flag.status not in ('open', 'snoozed') and new.action in ('confirm', 'dismiss', 'snooze')
            and latest.reviewer <> new.reviewer and not new.corrects then
        raise check_violation using constraint = 'first_review_wins',
            message = format('Flag %s was already marked %s by %s.', flag.flag_id, flag.status, latest.reviewer);
    elsif new.action in ('confirm', 'snooze') and flag.status not in ('open', 'snoozed', 'do-not-contact')
        and exists (select from threshold.flags where enrolment_key = flag.enrolment_key and flag_id > flag.flag_id) then
        raise check_violation using constraint = 'review_is_allowed',
            message = format('Flag %s has been followed by a later flag. Review that one.', flag.flag_id);
    end if;
    return new;
end $$;

create function threshold.apply_review() returns trigger language plpgsql as $$
begin
    update threshold.flags set status = threshold.status_after(new.action), snoozed_until = new.snoozed_until
    where flag_id = new.flag_id;
    return null;
end $$;

create trigger check_review before insert on threshold.reviews for each row execute function threshold.check_review();
create trigger apply_review after insert on threshold.reviews for each row execute function threshold.apply_review();

create view threshold.flag_details as
select f.flag_id, l.learner_id, r.course, r.term, f.score, f.threshold, f.as_of, f.status, f.decision_id,
    d.must_not_be_used_for, f.reasons, f.opened_on, f.snoozed_until, f.closed_because, f.night_id, f.model_id,
    l.name, l.email, l.phone, l.do_not_contact, e.reviewer, e.on_roster, e.withdrawn_on, e.learner_key, e.enrolment_key,
    d.time_zone
from threshold.flags f
join threshold.enrolments e using (enrolment_key)
join threshold.learners l using (learner_key)
join threshold.course_runs r using (run_key)
join threshold.decisions d using (decision_id);

create view threshold.review_queue as
select flag_id, learner_id, course, term, score, threshold, as_of, status, decision_id, must_not_be_used_for,
    reasons, opened_on, name, reviewer
from threshold.flag_details
where status in ('open', 'snoozed')
    and (status = 'open' or snoozed_until <= (statement_timestamp() at time zone time_zone)::date)
    and decision_id in (select decision_id from threshold.standing_decisions);

-- A withdrawal counts as soon as a night has started after it, even if that night was never published.
create view threshold.contact_list as
select f.flag_id, f.learner_id, f.course, f.term, f.score, f.threshold, f.as_of, f.status, f.decision_id,
    f.must_not_be_used_for, f.reasons, f.name, f.email, f.phone,
    latest.reviewer::text as confirmed_by, latest.reviewed_at as confirmed_at,
    (select max(v.reviewed_at) from threshold.enrolments e join threshold.flags g using (enrolment_key)
     join threshold.reviews v using (flag_id)
     where e.learner_key = f.learner_key and v.action = 'contacted') as last_contacted_at
from threshold.flag_details f,
    lateral (select * from threshold.reviews where flag_id = f.flag_id order by review_id desc limit 1) latest
where f.status = 'confirmed' and latest.action = 'confirm' and f.on_roster and not f.do_not_contact
    and (f.withdrawn_on is null or f.withdrawn_on >= (select max(as_of) from threshold.nights where population > 0))
    and not exists (
        select from threshold.enrolments e join threshold.flags g using (enrolment_key)
        where e.learner_key = f.learner_key and (
            g.status = 'do-not-contact'
            or g.enrolment_key = f.enrolment_key and g.flag_id > f.flag_id and g.status in ('confirmed', 'dismissed', 'contacted')
        )
    );
