-- Replaced and not dropped, so that what was granted on them stays.

create or replace view threshold.flag_details as
select f.flag_id, l.learner_id, r.course, r.term, f.score, f.threshold, f.as_of, f.status, f.decision_id,
    d.must_not_be_used_for, f.reasons, f.opened_on, f.snoozed_until, f.closed_because, f.night_id, f.model_id,
    l.name, l.email, l.phone,
    exists (select from threshold.standing_opt_outs o where o.learner_key = f.learner_key) as do_not_contact,
    e.reviewer, e.on_roster, e.withdrawn_on, e.has_left or e.posted_on is not null and e.at_risk is not null as has_left,
    f.learner_key, f.enrolment_key, f.route, f.is_repeat, f.days_silent, d.time_zone, r.ends_on, f.waiting_since
from threshold.flags f
join threshold.enrolments e using (enrolment_key)
join threshold.learners l on l.learner_key = f.learner_key
join threshold.course_runs r on r.run_key = f.run_key
join threshold.decisions d using (decision_id);

-- The college's time zone, as the latest approval or night had it.
create table threshold.college_clock (time_zone text not null);
insert into threshold.college_clock
select coalesce((select time_zone from threshold.decisions order by decision_id desc limit 1), 'UTC');

create view threshold.today as
select (statement_timestamp() at time zone time_zone)::date as today from threshold.college_clock;

create or replace view threshold.review_queue as
select flag_id, learner_id, course, term, score, threshold, as_of, status, decision_id, must_not_be_used_for,
    reasons, opened_on, is_repeat, days_silent, name, reviewer
from threshold.flag_details
where status in ('open', 'snoozed') and (status = 'open' or snoozed_until <= (table threshold.today))
    and decision_id in (select decision_id from threshold.standing_decisions);

-- A withdrawal, or the end of the course run, counts as soon as a night has passed it, published or not.
create or replace view threshold.contact_list as
select f.flag_id, f.learner_id, f.course, f.term, f.score, f.threshold, f.as_of, f.status, f.decision_id,
    f.must_not_be_used_for, f.reasons, f.name, f.email, f.phone,
    latest.reviewer::text as confirmed_by, latest.reviewed_at as confirmed_at,
    (select max(v.reviewed_at) from threshold.flags g join threshold.reviews v using (flag_id)
     where g.learner_key = f.learner_key and v.action = 'contacted') as last_contacted_at
from threshold.flag_details f,
    lateral (select * from threshold.reviews where flag_id = f.flag_id order by review_id desc limit 1) latest
where f.status = 'confirmed' and latest.action = 'confirm' and f.on_roster and not f.has_left and not f.do_not_contact
    and coalesce(least(f.withdrawn_on, f.ends_on), 'infinity') >= (
        select greatest(max(as_of), (select as_of from threshold.night_on_show)) from threshold.nights where population > 0
    )
    and not exists (
        select from threshold.flags g where g.enrolment_key = f.enrolment_key and g.flag_id > f.flag_id
            and g.status in ('confirmed', 'dismissed', 'contacted', 'do-not-contact')
    );

alter table threshold.learners drop do_not_contact;
