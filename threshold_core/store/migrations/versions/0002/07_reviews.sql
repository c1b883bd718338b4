-- What reviewers enter. An entry is a row, with a further row for each further concern that it settles.

alter table threshold.reviews
    alter flag_id drop not null,
    alter reviewed_at set default clock_timestamp(),
    add referral_id bigint references threshold.referrals,
    add learner_key bigint references threshold.learners,
    add result text constraint known_result check (result in ('reached', 'no-reply', 'wrong-details')),
    add part_of bigint references threshold.reviews,  -- the entry's first row
    add undoes bigint,  -- an entry, which stays in the history and no longer counts
    disable trigger append_only;

-- A confirmation or a dismissal that follows "contacted" corrects it.
update threshold.reviews v
set learner_key = (select learner_key from threshold.flags where flag_id = v.flag_id),
    result = case when action = 'contacted' then 'reached' end,
    undoes = (
        select review_id from (
            select * from threshold.reviews where flag_id = v.flag_id and review_id < v.review_id
            order by review_id desc limit 1
        ) before
        where before.action = 'contacted' and v.action in ('confirm', 'dismiss')
    );

alter table threshold.reviews
    enable trigger append_only,
    alter learner_key set not null,
    drop constraint known_action,
    add constraint known_action
        check (action in ('confirm', 'dismiss', 'snooze', 'contacted', 'do-not-contact', 'note', 'undo')),
    add constraint reviews_name_one_concern
        check (num_nonnulls(flag_id, referral_id) = case when action in ('note', 'undo') then 0 else 1 end),
    add constraint contacts_have_a_result check ((action = 'contacted') = (result is not null)),
    add constraint notes_have_words check (action <> 'note' or note is not null);
create index reviews_by_learner on threshold.reviews (learner_key, review_id);
create index further_rows on threshold.reviews (part_of) where part_of is not null;
create index undoings on threshold.reviews (undoes) where undoes is not null;

-- `status` is what the row makes of its concern. It is null for an attempt that did not reach the learner.
create view threshold.standing_reviews as
select v.*, coalesce(part_of, review_id) as entry_id,
    case when result is null or result = 'reached' then threshold.status_after(action) end as status
from threshold.reviews v
where action not in ('note', 'undo')
    and not exists (select from threshold.reviews later where later.undoes = coalesce(v.part_of, v.review_id));

-- The review from which a concern has its status. With none, it is open.
create function threshold.latest_review(learner bigint, flag bigint, referral bigint)
returns threshold.standing_reviews language plpgsql as $$
declare
    latest threshold.standing_reviews;
begin
    select * into latest from threshold.standing_reviews
    where learner_key = learner and (flag_id = flag or referral_id = referral) and status is not null
    order by review_id desc limit 1;
    return latest;
end $$;

create function threshold.refuse_review(message text, rule text default 'review_is_allowed') returns void
language plpgsql as $$
begin
    raise check_violation using constraint = rule, message = message;
end $$;

create function threshold.has_a_later_flag(flag bigint) returns boolean language sql stable
return exists (
    select from threshold.flags f join threshold.flags later using (enrolment_key, question)
    where f.flag_id = flag and later.flag_id > flag
);

create function threshold.checked_review(new threshold.reviews) returns threshold.reviews language plpgsql as $$
declare
    it threshold.concerns;
    latest threshold.standing_reviews;
    called text := initcap(threshold.concern_name(new.flag_id, new.referral_id));
    is_unsettled boolean;
begin
    select * into it from threshold.concerns where flag_id = new.flag_id
    union all select * from threshold.concerns where referral_id = new.referral_id;
    if not found then
        perform threshold.refuse_review(format('There is no %s.', coalesce(lower(called), 'flag or referral')));
    end if;
    latest := threshold.latest_review(it.learner_key, it.flag_id, it.referral_id);
    is_unsettled := it.status in ('open', 'snoozed');

    if it.status = 'waiting' then
        perform threshold.refuse_review(
            format('%s is waiting for a place, and can be reviewed once it is in the queue.', called));
    elsif it.status = 'closed' then
        perform threshold.refuse_review(format(
            '%s has closed: %s.', called,
            coalesce((select closed_because from threshold.flags where flag_id = it.flag_id), 'it was undone')));
    elsif new.action in ('confirm', 'snooze') and it.flag_id is not null
        and it.decision_id not in (select decision_id from threshold.standing_decisions) then
        perform threshold.refuse_review(
            format('%s is held: its decision is no longer in force.', called), 'review_needs_decision');
    elsif new.action = 'contacted' and it.status not in ('confirmed', 'contacted') then
        perform threshold.refuse_review(format('%s is %s. Only a confirmation leads to contact.', called, it.status));
    elsif new.action = 'do-not-contact' and it.flag_id is null then
        perform threshold.refuse_review('An opt-out is recorded for the learner, and not for a referral.');
    elsif it.status = threshold.status_after(new.action) and new.action not in ('snooze', 'contacted')
        or new.action in ('confirm', 'dismiss', 'snooze') and lower(latest.reviewer) <> lower(new.reviewer) and not new.corrects
            and coalesce(it.snoozed_until > (table threshold.today), not is_unsettled) then
        perform threshold.refuse_review(
            format('%s was already marked %s by %s.', called, it.status, latest.reviewer), 'first_review_wins');
    elsif new.action in ('confirm', 'snooze') and not is_unsettled and threshold.has_a_later_flag(it.flag_id) then
        perform threshold.refuse_review(format('%s has been followed by a later flag. Review that one.', called));
    elsif new.action = 'snooze' and exists (
        select from threshold.standing_reviews
        where learner_key = it.learner_key and (flag_id = it.flag_id or referral_id = it.referral_id)
            and action = 'contacted'
    ) then
        perform threshold.refuse_review(format('%s has led to contact, so it cannot be opened again.', called));
    end if;

    new.learner_key := it.learner_key;
    new.result := case when new.action = 'contacted' then coalesce(new.result, 'reached') else new.result end;
    -- A confirmation or a dismissal that follows "contacted" corrects it.
    new.undoes := case when new.action in ('confirm', 'dismiss') and it.status = 'contacted' then latest.entry_id end;
    return new;
end $$;

create function threshold.checked_undo(new threshold.reviews) returns threshold.reviews language plpgsql as $$
declare
    entry record;
    part threshold.standing_reviews;
begin
    select learner_key, reviewer as made_by, action, true as is_unreviewed into entry from threshold.reviews
    where review_id = new.undoes and part_of is null and action not in ('undo', 'do-not-contact')
    union all
    select learner_key, referred_by, 'refer', status = 'open' from threshold.referrals where referral_id = new.undoes;
    if not found or exists (select from threshold.reviews where undoes = new.undoes) then
        perform threshold.refuse_review('There is no such entry to undo, or it has been undone already.');
    elsif lower(entry.made_by) <> lower(new.reviewer) and not new.corrects then
        perform threshold.refuse_review(format('That entry was made by %s.', entry.made_by), 'first_review_wins');
    elsif not entry.is_unreviewed then
        perform threshold.refuse_review('That referral has been reviewed, so it can no longer be taken back.');
    end if;
    new.learner_key := entry.learner_key;

    for part in select * from threshold.standing_reviews
        where learner_key = entry.learner_key and entry_id = new.undoes and action <> 'contacted'
    loop
        if exists (
            select from threshold.standing_reviews
            where learner_key = part.learner_key and (flag_id = part.flag_id or referral_id = part.referral_id)
                and review_id > part.review_id
        ) then
            perform threshold.refuse_review('A later entry rests on that one. Undo the later one first.');
        elsif exists (select from threshold.reviews where flag_id = part.flag_id and action = 'do-not-contact') then
            perform threshold.refuse_review(
                format('Flag %s has been marked do-not-contact, so a review of it is not undone.', part.flag_id));
        elsif threshold.has_a_later_flag(part.flag_id)
            or exists (select from threshold.flags where flag_id = part.flag_id and status = 'closed') then
            perform threshold.refuse_review(
                format('Flag %s has closed since, or has been followed by a later flag.', part.flag_id));
        end if;
    end loop;
    return new;
end $$;

create or replace function threshold.check_review() returns trigger language plpgsql as $$
begin
    -- The id was drawn before this transaction's turn came. It is drawn again, so that ids follow the order of effect.
    new.review_id := threshold.next_entry_id();
    if new.action = 'note' then
        new.undoes := null;
        return new;
    elsif new.action = 'undo' then
        return threshold.checked_undo(new);
    end if;
    return threshold.checked_review(new);
end $$;

-- Confirming a flag that was marked do-not-contact corrects that entry. No other review lifts an opt-out.
create or replace function threshold.apply_review() returns trigger language plpgsql as $$
declare
    touched record;
    latest threshold.standing_reviews;
begin
    if new.action = 'do-not-contact' then
        insert into threshold.opt_outs (opt_out_id, learner_key, recorded_by, note, flag_id)
        values (new.review_id, new.learner_key, new.reviewer, new.note, new.flag_id);
    elsif new.action = 'confirm' then
        insert into threshold.opt_out_lifts (opt_out_id, lifted_by, note)
        select o.opt_out_id, new.reviewer, new.note
        from threshold.flags f join threshold.standing_opt_outs o using (learner_key, flag_id)
        where f.flag_id = new.flag_id and f.status = 'do-not-contact';
    elsif new.action = 'undo' then
        update threshold.referrals set status = 'closed' where referral_id = new.undoes;
    end if;
    for touched in select flag_id, referral_id from threshold.reviews
        where learner_key = new.learner_key and (review_id = new.review_id or coalesce(part_of, review_id) = new.undoes)
    loop
        latest := threshold.latest_review(new.learner_key, touched.flag_id, touched.referral_id);
        if touched.flag_id is not null then
            update threshold.flags set status = coalesce(latest.status, 'open'), snoozed_until = latest.snoozed_until
            where flag_id = touched.flag_id and status <> 'closed';
        elsif touched.referral_id is not null then
            update threshold.referrals
            set status = coalesce(latest.status, 'open'), snoozed_until = latest.snoozed_until,
                reviewed_on = case when latest.status <> 'snoozed' then coalesce(reviewed_on, (table threshold.tonight)) end
            where referral_id = touched.referral_id;
        end if;
    end loop;
    return null;
end $$;

create or replace function threshold.check_status() returns trigger language plpgsql as $$
declare
    latest threshold.standing_reviews;
begin
    if tg_table_name = 'flags' then
        latest := threshold.latest_review(new.learner_key, new.flag_id, null);
    elsif exists (select from threshold.reviews where undoes = new.referral_id) then
        latest.status := 'closed';
    else
        latest := threshold.latest_review(new.learner_key, null, new.referral_id);
    end if;
    if old.status = 'closed' or new.status <> coalesce(latest.status, 'open') then
        raise check_violation using constraint = 'status_follows_reviews',
            message = 'the status of a flag or a referral changes only through a review';
    end if;
    return new;
end $$;

create trigger status_follows_reviews before update on threshold.referrals for each row when (old.status <> new.status)
    execute function threshold.check_status();
