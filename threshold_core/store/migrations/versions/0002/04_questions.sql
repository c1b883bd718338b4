-- Each question has its own nights, decisions and flags.

create domain threshold.question as text constraint known_question check (value in ('course', 'return'));

alter table threshold.nights
    add question threshold.question not null default 'course',
    add basis text not null default '',  -- the settings that a decision holds for: the rules, and return_days
    add edition integer not null default 0,  -- goes up whenever a night of the question has another basis than the last
    add stopped_because text;  -- a check stopped this question, and the night went on with another
create index nights_by_edition on threshold.nights (question, edition);

alter table threshold.decisions add question threshold.question not null default 'course';
alter table threshold.flags add question threshold.question not null default 'course';

create view threshold.asked_questions as
select jsonb_array_elements_text(coalesce(source -> 'question', '["course"]')) as question
from (select source from threshold.loads order by load_id desc limit 1) latest;

-- Those whose question is still asked, with the same meaning of the outcome and the same scorer.
create view threshold.comparable_nights as
select night_id from threshold.nights n join threshold.loads l using (load_id)
where question in (table threshold.asked_questions)
    and edition = (select max(edition) from threshold.nights where question = n.question)
    and (question = 'return' or l.meaning = (select meaning from threshold.loads order by load_id desc limit 1));

create or replace view threshold.decision_states as
select d.decision_id,
    case
        when r.decision_id is not null then 'revoked'
        when d.review_by < (coalesce(d.superseded_at, statement_timestamp()) at time zone d.time_zone)::date then 'expired'
        when not exists (select from threshold.comparable_nights where night_id = s.night_id offset 0) then 'outdated'
        when d.superseded_at is not null then 'superseded'
        else 'in force'
    end as state,
    d.question
from (
    select *, lead(approved_at) over (partition by question order by decision_id) as superseded_at
    from threshold.decisions
) d
join threshold.sweeps s using (sweep_id)
left join threshold.revocations r using (decision_id);

create or replace view threshold.standing_decisions as
select decision_id from (
    select *, bool_or(state = 'in force') over (partition by question) as has_one_in_force from threshold.decision_states
) states
where state in ('in force', 'superseded') and has_one_in_force;

create or replace view threshold.published_nights as
select p.publication_id, p.night_id, p.sweep_id, p.decision_id, p.replay, p.opened, p.kept, p.closed, p.drift,
    p.published_at, n.as_of, n.population, n.held, s.model_id, p.waiting, p.comparison, n.question
from threshold.publications p join threshold.nights n using (night_id) join threshold.sweeps s on s.sweep_id = p.sweep_id;

create or replace view threshold.latest_night as
select * from threshold.published_nights where not replay and population > 0 order by publication_id desc limit 1;

-- For each question, the night whose sweep was last put before a person. A replay is no evidence for a decision.
create view threshold.nights_on_show as
select distinct on (question) question, night_id, sweep_id, as_of from threshold.nights
where shown_at is not null and as_of >= all (select as_of from threshold.latest_night)
order by question, shown_at desc;

-- A flag of the question `return` is filed under the learner's first enrolment of the term.
drop index threshold.one_open_flag_per_enrolment;
create unique index one_open_flag_per_enrolment on threshold.flags (enrolment_key, question)
    where status in ('waiting', 'open', 'snoozed');

create or replace function threshold.place_flag() returns trigger language plpgsql as $$
begin
    select e.learner_key, e.run_key, threshold.route_of(e) into new.learner_key, new.run_key, new.route
    from threshold.enrolments e where e.enrolment_key = new.enrolment_key;
    new.is_repeat := exists (
        select from threshold.flags
        where enrolment_key = new.enrolment_key and question = new.question and status not in ('closed', 'comparison')
    );
    return new;
end $$;

create or replace trigger keeps_its_enrolment
    before update of flag_id, enrolment_key, learner_key, waiting_since, question on threshold.flags
    execute function threshold.refuse_change();

create function threshold.course_of(question text, course text) returns text language sql immutable
return case when question = 'return' then '' else course end;

-- The terms that the question `return` has scored, as its latest night saw them. See questions/returning.py.
create table threshold.learner_terms (
    learner_key bigint not null references threshold.learners,
    term text not null,
    starts_on date not null,
    ends_on date not null,
    closes_on date not null,
    last_night date not null,
    withdrawn_on date,
    at_risk boolean,
    primary key (learner_key, term)
);
