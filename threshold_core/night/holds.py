"""Course runs whose data cannot be believed tonight. They keep their flags as they are, and gain none."""

from threshold_core.evaluation.feeds import days_stopped
from threshold_core.night.material import Night
from threshold_core.store import blocks, nights
from threshold_core.store.database import Row

LOST_SHARE = 0.2
LOST_AT_LEAST = 10


def runs_to_hold(night: Night) -> list[Row]:
    why = {}
    for block in night.current:
        events = blocks.events_of(night.db, block.block_key)
        if events and (days := days_stopped(events.activity, night.today)):
            why[block.run_key, block.course, block.term] = (
                f"its activity stopped {days} days ago. It is released when the export has activity again"
            )
    for run in nights.shrunken_rosters(night.db, night.as_of, night.load["era"]):
        # A roster that was replaced gains learners too. One that was cut short does not.
        if run["lost"] >= max(LOST_AT_LEAST, LOST_SHARE * run["scored"], 4 * run["joined"]):
            why[run["run_key"], run["course"], run["term"]] = (
                f"{run['lost']:,} of its {run['scored']:,} learners are gone from the roster, "
                "as if the export were cut short. "
                "Mend the export, or if they have really gone run `threshold accept-rosters`"
            )
    return [
        {
            "run_key": key,
            "course": course,
            "term": term,
            "message": f"{f'{course} {term}'.strip() or 'The table'} is held: {reason}.",
        }
        for (key, course, term), reason in why.items()
    ]
