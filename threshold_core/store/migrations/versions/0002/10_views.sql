-- What reviewers and SQL users read. Views of schema 0001 are replaced and not dropped, so that their grants stay.

create or replace view threshold.flag_details as
select f.flag_id, l.learner_id, threshold.course_of(f.question, r.course) as course, r.term, f.score, f.threshold,
    f.as_of, f.status, f.decision_id,
    d.must_not_be_used_for, f.reasons, f.opened_on, f.snoozed_until, f.closed_because, f.night_id, f.model_id,
    l.name, l.email, l.phone,
    exists (select from threshold.standing_opt_outs o where o.learner_key = f.learner_key) as do_not_contact,
    e.reviewer, e.on_roster, e.withdrawn_on, e.has_left,
    f.learner_key, f.enrolment_key, f.route, f.is_repeat, f.days_silent, d.time_zone, f.waiting_since, f.question
from threshold.flags f
join threshold.enrolments e using (enrolment_key)
join threshold.learners l on l.learner_key = f.learner_key
join threshold.course_runs r on r.run_key = f.run_key
join threshold.decisions d using (decision_id);

create or replace view threshold.review_queue as
select flag_id, learner_id, course, term, score, threshold, as_of, status, decision_id, must_not_be_used_for,
    reasons, opened_on, is_repeat, days_silent, name, reviewer, question
from threshold.flag_details
where status in ('open', 'snoozed') and (status = 'open' or snoozed_until <= (table threshold.today))
    and decision_id in (select decision_id from threshold.standing_decisions);

create view threshold.cases as
select l.learner_id, c.score, c.courses, l.name, c.opened_on, c.flag_ids, f.reasons,
    array(
        select distinct referred_by::text from threshold.referrals where referral_id = any(c.referral_ids)
    ) as referred_by,
    c.is_repeat, c.learner_key in (select learner_key from threshold.standing_opt_outs) as do_not_contact,
    d.must_not_be_used_for, f.question
from (
    select learner_key, max(score) as score, min(opened_on) as opened_on, bool_and(is_repeat) as is_repeat,
        array_remove(array_agg(distinct threshold.course_of(question, course)), '') as courses,
        array_remove(array_agg(flag_id order by score desc, flag_id), null) as flag_ids,
        array_remove(array_agg(referral_id), null) as referral_ids
    from threshold.concern_states join threshold.course_runs using (run_key) where is_open
    group by learner_key having bool_or(is_due)
) c
join threshold.learners l using (learner_key)
left join threshold.flags f on f.flag_id = c.flag_ids[1]
left join threshold.decisions d using (decision_id);

-- No review, no contact: a row for each concern that a named person has confirmed, and that still calls for contact.
-- A withdrawal, or the end of the course run, counts as soon as a night has passed it, published or not. So does the
-- last night of a term under the question `return`.
create view threshold.concerns_to_contact as
select c.flag_id, c.referral_id, c.learner_key, c.enrolment_key, c.route, c.score, c.question,
    threshold.course_of(c.question, e.course) as course, e.term,
    latest.review_id, latest.reviewer::text as confirmed_by, latest.reviewed_at as confirmed_at, latest.note
from threshold.concerns c
join threshold.enrolment_details e using (enrolment_key)
join lateral (
    select * from threshold.standing_reviews v
    where v.learner_key = c.learner_key and (v.flag_id = c.flag_id or v.referral_id = c.referral_id)
        and v.status is not null
    order by v.review_id desc limit 1
) latest on latest.action = 'confirm'
where c.status = 'confirmed'
    and not exists (select from threshold.standing_opt_outs o where o.learner_key = c.learner_key)
    and case
        when exists (
            select from threshold.flags later
            where (later.enrolment_key, later.question) = (c.enrolment_key, c.question) and later.flag_id > c.flag_id
                and later.status in ('confirmed', 'dismissed', 'contacted', 'do-not-contact')
        ) then false
        when c.question = 'course' then e.is_running
        when c.question = 'return' then c.question in (table threshold.asked_questions) and exists (
            select from threshold.learner_terms t
            where (t.learner_key, t.term) = (c.learner_key, e.term) and t.last_night >= (table threshold.tonight)
        )
        else not (select was_running from threshold.referrals where referral_id = c.referral_id) or exists (
            select from threshold.enrolment_details other
            where other.learner_key = c.learner_key and other.term = e.term and other.is_running
        )
    end;

-- Each of those with the contact list's columns. A reviewer's own list is made from the rows that reach them.
create view threshold.contact_rows as
select c.flag_id, l.learner_id, c.course, c.term, f.score, f.threshold, coalesce(f.as_of, r.opened_on) as as_of,
    'confirmed' as status, f.decision_id, d.must_not_be_used_for,
    case when c.flag_id is null then array['Referred by ' || r.referred_by] else f.reasons end as reasons,
    l.name, l.email, l.phone, c.confirmed_by, c.confirmed_at, tried.last_contacted_at, c.note, tried.attempts,
    c.learner_key, c.route, c.review_id, c.question
from threshold.concerns_to_contact c
join threshold.learners l using (learner_key)
left join threshold.flags f using (flag_id)
left join threshold.decisions d using (decision_id)
left join threshold.referrals r using (referral_id),
lateral (
    select max(reviewed_at) as last_contacted_at, count(*) filter (where review_id > c.review_id)::integer as attempts
    from threshold.standing_reviews where learner_key = c.learner_key and action = 'contacted' and part_of is null
) tried;

create or replace view threshold.contact_list as
with listed as (
    select * from threshold.contact_rows
), each_learner as (
    select (array_agg(review_id order by score desc nulls last, review_id))[1] as review_id,
        array_remove(array_agg(distinct course), '') as courses,
        (array_remove(array_agg(note order by review_id desc), null))[1] as note, max(attempts) as attempts
    from listed group by learner_key
)
select flag_id, learner_id, course, term, score, threshold, as_of, status, decision_id, must_not_be_used_for, reasons,
    name, email, phone, confirmed_by, confirmed_at, last_contacted_at, courses, e.note, e.attempts, question
from listed join each_learner e using (review_id);

-- Everything that a person or the source has entered about a learner.
create view threshold.entry_rows as
select coalesce(part_of, review_id) as entry_id, review_id as row_id, learner_key, flag_id, referral_id, action,
    reviewer::text as made_by, reviewed_at as made_at, note, result, snoozed_until, undoes,
    exists (select from threshold.reviews later where later.undoes = coalesce(v.part_of, v.review_id)) as is_undone
from threshold.reviews v where action <> 'do-not-contact'
union all
select referral_id, referral_id, learner_key, null, referral_id, 'refer',
    referred_by::text, referred_at, note::text, null, null, null, status = 'closed'
from threshold.referrals
union all
select opt_out_id, opt_out_id, p.learner_key, flag_id, null, 'do-not-contact',
    recorded_by::text, recorded_at, note, null, null, null, false
from threshold.opt_outs o join threshold.same_person p on p.other_key = o.learner_key
union all
select lift_id, lift_id, p.learner_key, null, null, 'may-contact',
    lifted_by::text, lifted_at, note, null, null, null, false
from threshold.opt_out_lifts l join threshold.same_person p on p.other_key = l.learner_key;

-- A review has a row for each concern that it settled, and a contact has one.
create view threshold.history as
select learner_id, made_at as "at", made_by as "by", action, case when is_undone then 'undone' else result end as result,
    note, flag_id, (select question from threshold.flags where flag_id = e.flag_id) as question
from threshold.entry_rows e join threshold.learners using (learner_key)
where action <> 'contacted' or row_id = entry_id
order by made_at, row_id;

-- Some learners' casework, in the shape of Story in domain/case.py. Every page and every entry asks for it, and as a
-- function it keeps its plan.
create function threshold.stories(learner_keys bigint[]) returns text language plpgsql stable
set plan_cache_mode = force_generic_plan set enable_seqscan = off as $$
begin
    return (
        select coalesce(json_agg(story order by place), '[]')
        from unnest(learner_keys) with ordinality wanted (learner_key, place), lateral (
            select l as learner,
                exists (select from threshold.standing_opt_outs o where o.learner_key = l.learner_key) as do_not_contact,
                array(
                    select concern from (
                        select threshold.concern_name(c.flag_id, c.referral_id) as name, c.*,
                            threshold.course_of(c.question, run.course) as course, run.term,
                            f.threshold, f.reasons, f.as_of, f.closed_because, r.referred_by, r.note,
                            c.referral_id is not null and c.is_open and not exists (
                                select from threshold.enrolment_details where enrolment_key = c.enrolment_key and is_running
                            ) as has_left,
                            c.status = 'confirmed' and exists (
                                select from threshold.concerns_to_contact listed where listed.learner_key = l.learner_key
                                    and (listed.flag_id = c.flag_id or listed.referral_id = c.referral_id)
                            ) as is_listed
                        from threshold.concern_states c join threshold.course_runs run using (run_key)
                        left join threshold.flags f using (flag_id) left join threshold.referrals r using (referral_id)
                        where c.learner_key = l.learner_key
                    ) concern order by referral_id, score desc, flag_id
                ) as concerns,
                array(
                    select entry from (
                        select entry_id, l.learner_key, action, made_by, min(made_at) as made_at, note, result,
                            snoozed_until, min(undoes) as undoes, is_undone,
                            array_remove(array_agg(threshold.concern_name(flag_id, referral_id)), null) as concerns
                        from threshold.entry_rows e where e.learner_key = l.learner_key
                        group by entry_id, action, made_by, note, result, snoozed_until, is_undone
                    ) entry order by entry_id
                ) as entries
            from threshold.learners l where l.learner_key = wanted.learner_key
        ) story
    );
end $$;

alter table threshold.learners drop do_not_contact;
