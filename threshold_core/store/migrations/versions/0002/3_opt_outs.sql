-- An opt-out belongs to the learner, and stands until it is lifted.

-- Reviews, opt-outs and lifts draw their ids from one sequence, one transaction at a time. So a page that has seen an
-- id has seen every entry below it.
create function threshold.await_turn() returns void language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared(threshold.lock_key());
    perform pg_advisory_xact_lock(threshold.lock_key() + 1);
end $$;

create function threshold.next_entry_id() returns bigint language plpgsql as $$
begin
    perform threshold.await_turn();
    return nextval(pg_get_serial_sequence('threshold.reviews', 'review_id'));
end $$;

-- Learners who are one person under several ids share a person_key. It is null for the rest.
alter table threshold.learners add person_key bigint;
create index learners_by_person on threshold.learners (person_key) where person_key is not null;

create view threshold.same_person as
select learner_key, learner_key as other_key from threshold.learners where person_key is null
union all
select l.learner_key, other.learner_key from threshold.learners l join threshold.learners other using (person_key);

create table threshold.opt_outs (
    opt_out_id bigint primary key default threshold.next_entry_id(),
    learner_key bigint not null references threshold.learners,
    recorded_by threshold.words,  -- null: it came from the source
    note text,
    flag_id bigint references threshold.flags,  -- if it was a review of that flag
    recorded_at timestamptz not null default now()
);
create index opt_outs_by_learner on threshold.opt_outs (learner_key);

create table threshold.opt_out_lifts (
    lift_id bigint primary key default threshold.next_entry_id(),
    opt_out_id bigint not null unique references threshold.opt_outs,
    learner_key bigint not null references threshold.learners,
    lifted_by threshold.words,  -- null: the source said no
    note text,
    lifted_at timestamptz not null default now()
);
create index lifts_by_learner on threshold.opt_out_lifts (learner_key);

-- Under each of the person's ids.
create view threshold.standing_opt_outs as
select o.opt_out_id, p.learner_key, o.recorded_by, o.note, o.flag_id
from threshold.opt_outs o join threshold.same_person p on p.other_key = o.learner_key
where not exists (select from threshold.opt_out_lifts where opt_out_id = o.opt_out_id);

-- Everything that a person or the source has entered about a learner.
create view threshold.entries as
select review_id as entry_id, learner_key, flag_id, action, reviewer::text as made_by, note, reviewed_at as made_at
from threshold.reviews join threshold.flags using (flag_id) where action <> 'do-not-contact'
union all
select opt_out_id, p.learner_key, null, 'do-not-contact', recorded_by, note, recorded_at
from threshold.opt_outs o join threshold.same_person p on p.other_key = o.learner_key
union all
select lift_id, p.learner_key, null, 'may-contact', lifted_by, note, lifted_at
from threshold.opt_out_lifts l join threshold.same_person p on p.other_key = l.learner_key;

insert into threshold.opt_outs (learner_key, recorded_at)
select learner_key, (select max(loaded_at) from threshold.loads) from threshold.learners where do_not_contact;

insert into threshold.opt_outs (opt_out_id, learner_key, recorded_by, note, flag_id, recorded_at)
select review_id, learner_key, reviewer, note, flag_id, reviewed_at
from threshold.reviews join threshold.flags using (flag_id) where action = 'do-not-contact';

-- In schema 0001 any further entry on the flag was the correction.
insert into threshold.opt_out_lifts (opt_out_id, learner_key, lifted_by, note, lifted_at)
select o.opt_out_id, o.learner_key, next.reviewer, next.note, next.reviewed_at
from threshold.opt_outs o, lateral (
    select * from threshold.reviews where flag_id = o.flag_id and review_id > o.opt_out_id order by review_id limit 1
) next;

create function threshold.check_lift() returns trigger language plpgsql as $$
declare
    opt_out threshold.opt_outs;
begin
    select * into opt_out from threshold.opt_outs where opt_out_id = new.opt_out_id;
    if opt_out.recorded_by is not null and new.lifted_by is null then
        raise check_violation using constraint = 'lift_needs_a_name',
            message = 'only a named person lifts a reviewer''s opt-out';
    end if;
    new.learner_key := opt_out.learner_key;
    return new;
end $$;

-- History gives way only to an erasure. A row names its learner, or else its flag.
create or replace function threshold.refuse_unless_erasing() returns trigger language plpgsql as $$
begin
    if tg_op = 'DELETE' and exists (
        select from threshold.erasures where learner_key = coalesce(
            (to_jsonb(old) ->> 'learner_key')::bigint,
            (select learner_key from threshold.flags where flag_id = (to_jsonb(old) ->> 'flag_id')::bigint)
        )
    ) then
        return old;
    elsif tg_op = 'UPDATE' and to_jsonb(new) - 'note' = to_jsonb(old) - 'note'
        and exists (select from threshold.erasures where erased_at = now()) then
        return new;
    end if;
    raise check_violation using constraint = 'append_only',
        message = format('%s on %s is refused: its history is append-only', tg_op, tg_table_name);
end $$;

create trigger check_lift before insert on threshold.opt_out_lifts for each row execute function threshold.check_lift();
create trigger append_only before update or delete on threshold.opt_outs for each row
    execute function threshold.refuse_unless_erasing();
create trigger append_only before update or delete on threshold.opt_out_lifts for each row
    execute function threshold.refuse_unless_erasing();
create trigger never_emptied before truncate on threshold.opt_outs execute function threshold.refuse_change();
create trigger never_emptied before truncate on threshold.opt_out_lifts execute function threshold.refuse_change();

-- Triggers fire in the order of their names, so this takes its turn before check_review locks the flag.
create function threshold.take_turn() returns trigger language plpgsql as $$
begin
    perform threshold.await_turn();
    return new;
end $$;

create trigger await_turn before insert on threshold.reviews for each row execute function threshold.take_turn();

-- Confirming a flag that was marked do-not-contact corrects that entry. No other review lifts an opt-out.
create or replace function threshold.apply_review() returns trigger language plpgsql as $$
begin
    if new.action = 'do-not-contact' then
        insert into threshold.opt_outs (opt_out_id, learner_key, recorded_by, note, flag_id)
        select new.review_id, learner_key, new.reviewer, new.note, flag_id from threshold.flags where flag_id = new.flag_id;
    elsif new.action = 'confirm' then
        insert into threshold.opt_out_lifts (opt_out_id, lifted_by, note)
        select o.opt_out_id, new.reviewer, new.note from threshold.flags f join threshold.standing_opt_outs o using (learner_key, flag_id)
        where f.flag_id = new.flag_id and f.status = 'do-not-contact';
    end if;
    update threshold.flags set status = threshold.status_after(new.action), snoozed_until = new.snoozed_until
    where flag_id = new.flag_id;
    return null;
end $$;
