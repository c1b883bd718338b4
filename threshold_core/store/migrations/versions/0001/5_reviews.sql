-- A review is checked against its flag, and then sets its status.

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
        or new.action in ('confirm', 'dismiss', 'snooze') and latest.reviewer <> new.reviewer and not new.corrects
            and not exists (select from threshold.review_queue where flag_id = flag.flag_id) then
        raise check_violation using constraint = 'first_review_wins',
            message = format('Flag %s was already marked %s by %s.', flag.flag_id, flag.status, latest.reviewer);
    elsif new.action in ('confirm', 'snooze') and flag.status not in ('open', 'snoozed')
        and exists (select from threshold.flags where enrolment_key = flag.enrolment_key and flag_id > flag.flag_id) then
        raise check_violation using constraint = 'review_is_allowed',
            message = format('Flag %s has been followed by a later flag. Review that one.', flag.flag_id);
    elsif new.action = 'snooze'
        and exists (select from threshold.reviews where flag_id = flag.flag_id and action = 'contacted') then
        raise check_violation using constraint = 'review_is_allowed',
            message = format('Flag %s has led to contact, so it cannot be opened again.', flag.flag_id);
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
