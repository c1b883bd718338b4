-- An opt-out belongs to the learner, and stands until it is lifted.

-- Reviews, referrals, opt-outs, lifts and assignments draw their ids from one sequence, one transaction at a time. So a
-- page that has seen an id has seen every entry below it.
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

create trigger stays_one_person before update of person_key on threshold.learners for each row
    when (old.person_key is not null) execute function threshold.refuse_change();

create view threshold.same_person as
select learner_key, learner_key as other_key from threshold.learners where person_key is null
union all
select l.learner_key, other.learner_key from threshold.learners l join threshold.learners other using (person_key)
where l.person_key is not null;  -- which tells the planner how few they are

create table threshold.opt_outs (
    opt_out_id bigint primary key default threshold.next_entry_id(),
    learner_key bigint not null references threshold.learners,
    recorded_by threshold.words,  -- null: it came from the source
    note text,
    flag_id bigint references threshold.flags,  -- if it was a review of that flag
    recorded_at timestamptz not null default clock_timestamp()
);
create index opt_outs_by_learner on threshold.opt_outs (learner_key);

create table threshold.opt_out_lifts (
    lift_id bigint primary key default threshold.next_entry_id(),
    opt_out_id bigint not null unique references threshold.opt_outs,
    learner_key bigint not null references threshold.learners,
    lifted_by threshold.words,  -- null: the source said no
    note text,
    lifted_at timestamptz not null default clock_timestamp()
);
create index lifts_by_learner on threshold.opt_out_lifts (learner_key);

-- Under each of the person's ids.
create view threshold.standing_opt_outs as
select o.opt_out_id, p.learner_key, o.recorded_by, o.note, o.flag_id
from threshold.opt_outs o join threshold.same_person p on p.other_key = o.learner_key
where not exists (select from threshold.opt_out_lifts where opt_out_id = o.opt_out_id);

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

-- History gives way only to an erasure.
create or replace function threshold.refuse_unless_erasing() returns trigger language plpgsql as $$
begin
    if tg_op = 'DELETE' and exists (select from threshold.erasures where learner_key = old.learner_key) then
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
