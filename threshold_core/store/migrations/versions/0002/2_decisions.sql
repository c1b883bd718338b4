-- A decision holds for one meaning of the outcome, and a replay is no evidence for one.

create or replace view threshold.decision_states as
select d.decision_id,
    case
        when r.decision_id is not null then 'revoked'
        when d.review_by < (coalesce(d.superseded_at, statement_timestamp()) at time zone d.time_zone)::date then 'expired'
        when l.meaning <> (select meaning from threshold.loads order by load_id desc limit 1) then 'outdated'
        when d.superseded_at is not null then 'superseded'
        else 'in force'
    end as state
from (select *, lead(approved_at) over (order by decision_id) as superseded_at from threshold.decisions) d
join threshold.sweeps s using (sweep_id)
join threshold.nights n on n.night_id = s.night_id
join threshold.loads l using (load_id)
left join threshold.revocations r using (decision_id);

-- The night whose sweep was last put before a person, unless it is dated before the latest published night.
create view threshold.night_on_show as
select night_id, sweep_id, as_of, load_id from threshold.nights
where shown_at is not null and as_of >= all (select as_of from threshold.latest_night)
order by shown_at desc limit 1;
