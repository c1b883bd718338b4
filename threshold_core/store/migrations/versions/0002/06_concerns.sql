-- A concern is a flag or a referral. A case is one learner's concerns that nobody has settled.

-- The college's time zone, as the latest approval or night had it.
create table threshold.college_clock (time_zone text not null);
insert into threshold.college_clock
select coalesce((select time_zone from threshold.decisions order by decision_id desc limit 1), 'UTC');

create view threshold.today as
select (statement_timestamp() at time zone time_zone)::date as today from threshold.college_clock;

-- The next two are functions because a function keeps its plan. Written into each query, they would take longer to plan
-- than the query takes to run. They run as their owner, so that a role which may read only the public views can call them.

-- The latest date that a night has reached, published or not. Before the first night it is today or, where every course
-- run is over, the start of the last.
create function threshold.tonights_date() returns date language plpgsql stable security definer set search_path = '' as $$
begin
    return coalesce(
        greatest(
            (select max(as_of) from threshold.nights where population > 0), (select max(as_of) from threshold.nights_on_show)
        ),
        (select max(starts_on) from threshold.course_runs having max(ends_on) < (table threshold.today)),
        (table threshold.today)
    );
end $$;

create function threshold.standing_decision_ids() returns bigint[] language plpgsql stable security definer
set search_path = '' as $$
begin
    return array(table threshold.standing_decisions);
end $$;

create view threshold.tonight as select threshold.tonights_date() as tonight;

create view threshold.enrolment_details as
select e.*, r.course, r.term, own.starts_on, own.ends_on,
    e.on_roster and coalesce(own.ends_on, 'infinity') >= (table threshold.tonight) as is_current,
    e.on_roster and coalesce(least(e.withdrawn_on, own.ends_on), 'infinity') >= (table threshold.tonight)
        and not e.has_left and (e.posted_on is null or e.at_risk is null) as is_running
from threshold.enrolments e join threshold.course_runs r using (run_key),
    lateral (select coalesce(own_starts_on, r.starts_on) as starts_on, coalesce(own_ends_on, r.ends_on) as ends_on) own;

create table threshold.referrals (
    referral_id bigint primary key default threshold.next_entry_id(),
    enrolment_key bigint not null references threshold.enrolments,  -- it goes to whoever would get a flag of this one
    referred_by threshold.words not null,
    note threshold.words not null,
    referred_at timestamptz not null default clock_timestamp(),
    -- Filled by triggers.
    learner_key bigint not null references threshold.learners,
    run_key bigint not null,
    route text not null,
    opened_on date not null,  -- by the calendar
    was_running boolean not null,  -- the enrolment, so the referral leaves the contact list when the learner's term ends
    status text not null constraint known_status
        check (status in ('open', 'snoozed', 'confirmed', 'dismissed', 'contacted', 'closed')),  -- closed: it was undone
    snoozed_until date,
    reviewed_on date  -- the night's date, from which the learner rests
);
create index referrals_by_learner on threshold.referrals (learner_key);
create index referrals_by_enrolment on threshold.referrals (enrolment_key);
create index referrals_by_route on threshold.referrals (route, status);
create index referrals_by_referrer on threshold.referrals (lower(referred_by), referral_id);

create function threshold.place_referral() returns trigger language plpgsql as $$
begin
    select e.learner_key, e.run_key, threshold.route_of(e), d.is_running
    into new.learner_key, new.run_key, new.route, new.was_running
    from threshold.enrolments e join threshold.enrolment_details d using (enrolment_key)
    where e.enrolment_key = new.enrolment_key;
    new.opened_on := (table threshold.today);
    new.status := 'open';
    return new;
end $$;

create or replace function threshold.reroute_flags() returns trigger language plpgsql as $$
begin
    update threshold.flags set route = threshold.route_of(new) where enrolment_key = new.enrolment_key;
    update threshold.referrals set route = threshold.route_of(new) where enrolment_key = new.enrolment_key;
    return null;
end $$;

create trigger place_referral before insert on threshold.referrals for each row
    execute function threshold.place_referral();
create trigger keeps_its_learner
    before update of referral_id, enrolment_key, learner_key, referred_by, referred_at, was_running on threshold.referrals
    execute function threshold.refuse_change();
create trigger append_only before update of note or delete on threshold.referrals for each row
    execute function threshold.refuse_unless_erasing();
create trigger never_emptied before truncate on threshold.referrals execute function threshold.refuse_change();

-- A page of the queue is read from the head of this index, however many flags are open.
drop index threshold.caseloads;
create index queue_order on threshold.flags (is_repeat, score desc, flag_id)
    include (route, learner_key, run_key, snoozed_until, days_silent, decision_id) where status in ('open', 'snoozed');

-- It reads the two tables alone, so that a caseload comes from their indexes. All that reviewers see or act on is made
-- from it, and so knows nothing of the comparison group.
create view threshold.concerns as
select flag_id, null::bigint as referral_id, learner_key, enrolment_key, run_key, route, status, opened_on,
    snoozed_until, decision_id, score::float8, is_repeat, days_silent, question::text
from threshold.flags where status <> 'comparison'
union all
select null, referral_id, learner_key, enrolment_key, run_key, route, status, opened_on,
    snoozed_until, null, null, false, null, null
from threshold.referrals;

-- Reviewers can work on an open concern. A flag is not open while its decision has lapsed, and a referral needs none.
create view threshold.concern_states as
select *, is_open and coalesce(snoozed_until <= (table threshold.today), true) as is_due
from (
    select *, status in ('open', 'snoozed')
        and (decision_id is null or decision_id = any((select threshold.standing_decision_ids())::bigint[])) as is_open
    from threshold.concerns
) concerns;

create function threshold.concern_name(flag_id bigint, referral_id bigint) returns text language sql immutable
return coalesce('flag ' || flag_id::text, 'referral ' || referral_id::text);
