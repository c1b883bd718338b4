-- What reviewers and SQL users read.

create view threshold.flag_details as
select f.flag_id, l.learner_id, r.course, r.term, f.score, f.threshold, f.as_of, f.status, f.decision_id,
    d.must_not_be_used_for, f.reasons, f.opened_on, f.snoozed_until, f.closed_because, f.night_id, f.model_id,
    l.name, l.email, l.phone, l.do_not_contact, e.reviewer, e.on_roster, e.withdrawn_on, e.has_left,
    f.learner_key, f.enrolment_key, f.route, f.is_repeat, f.days_silent, d.time_zone
from threshold.flags f
join threshold.enrolments e using (enrolment_key)
join threshold.learners l on l.learner_key = f.learner_key
join threshold.course_runs r on r.run_key = f.run_key
join threshold.decisions d using (decision_id);

create view threshold.review_queue as
select flag_id, learner_id, course, term, score, threshold, as_of, status, decision_id, must_not_be_used_for,
    reasons, opened_on, is_repeat, days_silent, name, reviewer
from threshold.flag_details
where status in ('open', 'snoozed')
    and (status = 'open' or snoozed_until <= (statement_timestamp() at time zone time_zone)::date)
    and decision_id in (select decision_id from threshold.standing_decisions);

-- A withdrawal counts as soon as a night has started after it, even if that night was never published.
create view threshold.contact_list as
select f.flag_id, f.learner_id, f.course, f.term, f.score, f.threshold, f.as_of, f.status, f.decision_id,
    f.must_not_be_used_for, f.reasons, f.name, f.email, f.phone,
    latest.reviewer::text as confirmed_by, latest.reviewed_at as confirmed_at,
    (select max(v.reviewed_at) from threshold.flags g join threshold.reviews v using (flag_id)
     where g.learner_key = f.learner_key and v.action = 'contacted') as last_contacted_at
from threshold.flag_details f,
    lateral (select * from threshold.reviews where flag_id = f.flag_id order by review_id desc limit 1) latest
where f.status = 'confirmed' and latest.action = 'confirm' and f.on_roster and not f.has_left and not f.do_not_contact
    and (f.withdrawn_on is null or f.withdrawn_on >= (select max(as_of) from threshold.nights where population > 0))
    and not exists (
        select from threshold.flags g where g.learner_key = f.learner_key and (
            g.status = 'do-not-contact'
            or g.enrolment_key = f.enrolment_key and g.flag_id > f.flag_id
                and g.status in ('confirmed', 'dismissed', 'contacted')
        )
    );
