"""Writes the policy's answer as flags. Call it inside one exclusive transaction."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from threshold_core.domain.decision import Decision
from threshold_core.domain.night import Publication
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import SweepSummary
from threshold_core.policy.flagging import REST_DAYS
from threshold_core.store.database import Database, array
from threshold_core.store.frames import copy_in, copy_out

REVIEWED = ("confirmed", "dismissed", "contacted", "do-not-contact")

_EARLIER = """
with earlier as (
    select enrolment_key, count(*) filter (where status in ('open', 'snoozed')) as is_open,
        max(waiting_since) filter (where status = 'waiting') - date '1970-01-01' as waiting_since,
        max(snoozed_until) - date '1970-01-01' as snoozed_until,
        max(score) filter (
            where status in %(reviewed)s
                and model_id not in (select model_id from models where facts ->> 'scorer' = 'rules')
        ) as reviewed_score
    from flags where question = %(question)s
        and (status in ('waiting', 'open', 'snoozed') or enrolment_key in (select unnest(%(flagged)s::bigint[])))
    group by enrolment_key
), cases as (
    select learner_key, max(reviewed_on) - date '1970-01-01' as case_reviewed_on,
        max(snoozed_until) - date '1970-01-01' as case_snoozed_until, sum(is_referred::integer) as is_referred
    from (
        select learner_key, as_of as reviewed_on, null::date as snoozed_until, false as is_referred
        from flags where status in %(reviewed)s
        union all
        select learner_key, reviewed_on, null, status in ('open', 'snoozed') from referrals
        union all
        select learner_key, null, least(snoozed_until, (
            select (max(reviewed_at) at time zone (table college_clock))::date + %(rest_days)s
            from standing_reviews v where v.learner_key = c.learner_key and action = 'snooze'
        )), false
        from concerns c where status = 'snoozed'
    ) concerns group by learner_key
)
select enrolment_key, learner_key, is_open, waiting_since, snoozed_until, reviewed_score,
    case_reviewed_on, case_snoozed_until, is_referred,
    (learner_key in (select learner_key from standing_opt_outs))::integer as opted_out,
    case %(question)s
        when 'return' then learner_key in (
            select learner_key from enrolments where on_roster and run_key = any(%(held)s::bigint[])
        )
        else run_key = any(%(held)s::bigint[])
    end::integer as held
from earlier full join unnest(%(flagged)s::bigint[]) enrolment_key using (enrolment_key)
join enrolments using (enrolment_key) left join cases using (learner_key)
"""

_WRITE = """
update flags f set status = 'closed', closed_because = c.because
from closing c where (f.enrolment_key, f.question) = (c.enrolment_key, %(question)s)
    and f.status in ('waiting', 'open', 'snoozed');

update flags f set as_of = %(as_of)s, score = x.score, threshold = %(threshold)s, days_silent = x.days_silent,
    reasons = array(select json_array_elements_text(x.reasons)),
    night_id = %(night_id)s, model_id = %(model_id)s, decision_id = %(decision_id)s,
    status = case when x.becomes = '' then f.status else x.becomes end,
    opened_on = case when x.becomes = 'open' then %(as_of)s else f.opened_on end
from flagged x where not x.is_new and (f.enrolment_key, f.question) = (x.enrolment_key, %(question)s)
    and f.status in ('waiting', 'open', 'snoozed');

insert into flags (enrolment_key, status, opened_on, waiting_since, as_of, score, threshold, reasons, days_silent,
    night_id, model_id, decision_id, question)
select enrolment_key, becomes, case when becomes = 'open' then %(as_of)s end,
    case when becomes = 'waiting' then %(as_of)s end, %(as_of)s, score, %(threshold)s,
    array(select json_array_elements_text(reasons)), days_silent, %(night_id)s, %(model_id)s, %(decision_id)s,
    %(question)s
from flagged where is_new order by score desc, enrolment_key;

drop table closing, flagged
"""

_REMEMBER = """
insert into scored_runs
select run_key, %(sweep_id)s, %(as_of)s from course_runs
where run_key <> all(%(held)s) and (ends_on is null or %(as_of)s between starts_on and ends_on)
on conflict do nothing;

delete from scored_runs where (run_key, sweep_id) in (
    select run_key, sweep_id from (
        select *, dense_rank() over (partition by run_key order by as_of desc) as nights_ago from scored_runs
    ) ranked where nights_ago > 7
) or run_key in (select run_key from course_runs where ends_on < %(as_of)s - 366)
"""


@dataclass(frozen=True)
class FlagChanges:
    flagged: pd.DataFrame  # enrolment_key, is_new, score, days_silent, reasons, and what status it `becomes`
    closing: pd.DataFrame  # enrolment_key, because
    drift: Sequence[str]

    @property
    def counts(self) -> dict[str, int]:
        """For a publication. `becomes` is empty for a flag that stays in the queue."""
        becomes = self.flagged["becomes"]
        statuses = {"opened": "open", "waiting": "waiting", "comparison": "comparison"}
        moved = {name: int(becomes.eq(status).sum()) for name, status in statuses.items()}
        return moved | {"kept": int(becomes.eq("").sum()), "closed": len(self.closing)}


def earlier_flags(db: Database, question: QuestionName, flagged: Iterable[int], held: list[int]) -> pd.DataFrame:
    """By enrolment, the `flagged` included: `learner_key`, `opted_out`, `held`, and the columns of EarlierFlags."""
    keys = {"flagged": array(flagged), "held": array(held)}
    rows = copy_out(db, _EARLIER, question=question, rest_days=REST_DAYS, reviewed=REVIEWED, **keys)
    return rows.astype(float).astype({"enrolment_key": int}).set_index("enrolment_key")


def already_published(db: Database, sweep: SweepSummary, decision: Decision, *, replay: bool) -> Publication | None:
    return db.first(
        Publication,
        """select * from published_nights where sweep_id = %(sweep_id)s and decision_id = %(decision_id)s and (
            %(replay)s or publication_id = (
                select max(publication_id) from published_nights where question = %(question)s and not replay
            )
        )""",
        sweep_id=sweep.sweep_id,
        decision_id=decision.decision_id,
        question=sweep.question,
        replay=replay,
    )


def close_those_of_other_questions(db: Database) -> None:
    db.run(
        """update flags set status = 'closed', closed_because = 'the question is no longer asked'
        where status in ('waiting', 'open', 'snoozed') and question not in (table asked_questions)"""
    )


def _stage(db: Database, changes: FlagChanges) -> None:
    db.run(
        """create temp table closing (enrolment_key bigint, because text) on commit drop;
        create temp table flagged (enrolment_key bigint, is_new boolean, becomes text, score float8,
            days_silent integer, reasons json) on commit drop"""
    )
    copy_in(db, "closing", changes.closing)
    copy_in(db, "flagged", changes.flagged.assign(reasons=changes.flagged["reasons"].map(json.dumps).astype("str")))
    db.run("analyze closing, flagged")


def publish(db: Database, sweep: SweepSummary, decision: Decision, changes: FlagChanges | None = None) -> Publication:
    """A replay has no changes."""
    values = vars(sweep) | {
        "decision_id": decision.decision_id,
        "threshold": decision.chosen_threshold,
        "held": [run.run_key for run in sweep.held],
    }
    if changes:
        _stage(db, changes)
        # Plans made while `flags` is small would scan it once for each new flag, as it grows.
        db.run(f"set local enable_seqscan = off; {_WRITE}; reset enable_seqscan; {_REMEMBER}", **values)
    publication_id = db.value(
        """insert into publications (night_id, sweep_id, decision_id, replay, opened, kept, closed, waiting, comparison,
            drift)
        values (%(night_id)s, %(sweep_id)s, %(decision_id)s, %(replay)s, %(opened)s, %(kept)s, %(closed)s, %(waiting)s,
            %(comparison)s, %(drift)s)
        returning publication_id""",
        replay=changes is None,
        drift=list(changes.drift) if changes else [],
        **(changes.counts if changes else dict.fromkeys(["opened", "kept", "closed", "waiting", "comparison"], 0)),
        **values,
    )
    return db.one(Publication, "select * from published_nights where publication_id = %(it)s", it=publication_id)


def tidy(db: Database) -> None:
    """After the transaction. A night rewrites every open flag, and the morning's queue is read from an index alone."""
    db.run_alone("vacuum (analyze, skip_locked) threshold.flags")
