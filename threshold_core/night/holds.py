"""Course runs whose data cannot be believed tonight. They keep their flags as they are, and gain none."""

import pandas as pd

from threshold_core.checks import feeds
from threshold_core.checks.wholesale import AT_LEAST, MOST, SHARE
from threshold_core.display import count
from threshold_core.features import calendar
from threshold_core.night.material import Night
from threshold_core.store import blocks, nights
from threshold_core.store.database import Row
from threshold_core.tables import Block, day_date

ACCEPT = "Mend the export, or if they have really gone run `threshold accept-rosters`"


def _held(run_key: int, course: str, term: str, reason: str) -> Row:
    name = f"{course} {term}".strip() or "The table"
    return {"run_key": run_key, "course": course, "term": term, "message": f"{name} is held: {reason}."}


def _kept_its_past(night: Night, sweep_id: int) -> bool:
    """Whether one table still has the past learners that it had: then other current learners are a new intake."""
    past = nights.sweep(night.db, sweep_id)["holdout"]["enrolment_key"]
    enrolled = pd.concat(block.roster["enrolment_key"] for block in night.blocks)
    return bool(night.load["id_scope"] or past.isin(enrolled).mean() > MOST)


def _enough(runs: pd.DataFrame, gone: "pd.Series[int]", share: float) -> "pd.Series[bool]":
    """A small class counts if its whole term shows the same."""
    in_term, scored_in_term = (
        of.groupby([runs["term"], runs["sweep_id"]]).transform("sum") for of in (gone, runs["scored"])
    )
    term_too = (in_term >= AT_LEAST) & (in_term >= share * scored_in_term)
    return (gone >= share * runs["scored"]) & ((gone >= AT_LEAST) | term_too)


def rosters_to_hold(night: Night) -> list[Row]:
    """Each roster is set beside those of its last seven nights, so that small losses add up."""
    runs = pd.DataFrame(nights.rosters_since(night.db, night.as_of, night.load["era"]))
    if runs.empty:
        return []
    tonight = pd.Series(
        [night.to_score(block).sum() for block in night.blocks], [block.run_key for block in night.blocks]
    )
    stayed = runs["scored"] - runs["lost"] - runs["finished"]
    joined = (runs["run_key"].map(tonight.groupby(level=0).sum()) - stayed).clip(lower=0)
    last_night = ~runs["run_key"].duplicated()
    replaced = last_night & _enough(runs, runs["lost"], MOST)
    if night.dated:
        cut_short = _enough(runs, runs["lost"] - joined, SHARE)
        ending = [block.run_key for block in night.blocks if calendar.is_ending(block, night.today)]
        emptied = last_night & _enough(runs, runs["finished"], MOST) & ~runs["run_key"].isin(ending)
    else:
        cut_short = _enough(runs, runs["lost"], SHARE) & (runs["lost"] >= 4 * joined)
        replaced &= bool(replaced.any()) and not _kept_its_past(night, int(runs["sweep_id"].iloc[0]))
        emptied = last_night & False

    held = {}
    for rows, column, what in (
        (runs[emptied], "finished", "have left or have a result, well before its end"),
        (runs[replaced], "lost", "have been replaced by other ids"),
        (runs[cut_short], "lost", "are gone from the roster, as if the export were cut short"),
    ):
        for run in rows.to_dict("records"):
            reason = f"{run[column]:,} of its {run['scored']:,} learners {what}. {ACCEPT}"
            held[run["run_key"]] = _held(run["run_key"], run["course"], run["term"], reason)
    return list(held.values())


def _unanswered_before(night: Night, block: Block, now: feeds.Overdue) -> int | None:
    """In the course's latest finished run, if that had any submissions."""
    earlier = [run for run in night.blocks if run.course == block.course and calendar.has_ended(run, night.today)]
    run = max(earlier, key=lambda run: run.ends_on or 0, default=None)
    events = blocks.events_of(night.db, run.block_key) if run else None
    if not run or not events or events.submissions.empty:
        return None
    same_day = (run.starts_on or 0) + night.today - (block.starts_on or 0)
    return feeds.unanswered_before(events, int(run.roster["withdrawn_on"].isna().sum()), now, same_day)


def _feeds_to_hold(night: Night) -> list[Row]:
    held, overdue = {}, {}
    for block in night.current:
        if events := blocks.events_of(night.db, block.block_key):
            overdue[block.block_key] = feeds.overdue(events, int(night.to_score(block).sum()), night.today)
            if days := feeds.days_stopped(events.activity, night.today):
                reason = f"its activity stopped {days} days ago. It is released when the export has activity again"
                held[block.run_key] = _held(block.run_key, block.course, block.term, reason)
    everywhere = feeds.missing_everywhere(list(overdue.values()))
    for block in night.current:
        work = overdue.get(block.block_key)
        if work and work.assessments and feeds.work_stopped(work, _unanswered_before(night, block, work), everywhere):
            since = "none" if work.last_submitted_on is None else f"none since {day_date(work.last_submitted_on)}"
            reason = (
                f"its submissions have stopped: it has {since}, and {count(work.assessments, 'assessment')} fell due. "
                "It is released when the export has submissions again"
            )
            held.setdefault(block.run_key, _held(block.run_key, block.course, block.term, reason))
    return list(held.values())


def runs_to_hold(night: Night) -> list[Row]:
    return list({run["run_key"]: run for run in _feeds_to_hold(night) + rosters_to_hold(night)}.values())
