"""Which groups the queue reaches over a term, and which is missed most."""

from collections.abc import Sequence

import numpy as np

from threshold_core.domain.arrays import Cells
from threshold_core.domain.decision import QueueRules
from threshold_core.domain.evidence import Breakdown, MissedMost, TermBreakdown, TermGroup
from threshold_core.evaluation.forecast import Forecaster
from threshold_core.evaluation.groups import SMALLEST_GROUP, grouped
from threshold_core.evaluation.ranges import by_chance
from threshold_core.evaluation.term import Share, Shares


def breakdown(forecaster: Forecaster, by: str, cells: Cells, rules: QueueRules) -> TermBreakdown:
    """`cells` has the index of the forecaster's enrolments. The groups share one pace, as they would."""
    cohort, replayed = forecaster.cohort, forecaster.replay(rules.threshold, rules.per_week, rules.comparison_share)
    shares = Shares.of(cohort, replayed.first_opened)
    waited = cohort.by_learner(replayed.waited.astype(float), np.fmax) == 1
    left_waiting = Share(waited & shares.recall.whole & ~shares.recall.part, shares.recall.whole)
    shown, hidden = grouped(forecaster.enrolments.loc[cells.index], cells)
    groups = []
    for name, rows in shown.items():
        learners = np.unique(cohort.learner[rows.index])
        recall, in_time, others = (
            each.among(learners) for each in (shares.recall, shares.in_time, shares.others_flagged)
        )
        copies = forecaster.groups.copies[learners]
        groups.append(
            TermGroup(
                name=name,
                learners=len(learners),
                at_risk=int(recall.whole.sum()),
                recall=recall.value,
                recall_range=by_chance(recall.part, recall.whole, copies),
                in_time=in_time.value,
                in_time_range=by_chance(in_time.part, in_time.whole, copies),
                others_flagged=others.value,
                others_flagged_range=by_chance(others.part, others.whole, copies),
                left_waiting=left_waiting.among(learners).value,
            )
        )
    return TermBreakdown(by, groups, hidden)


def _candidates(found: Breakdown | TermBreakdown, recall_of_all: float) -> list[MissedMost]:
    if isinstance(found, TermBreakdown):
        figures = [(group.name, group.at_risk, group.recall, group.recall_range) for group in found.groups]
    else:
        rows = [(group.name, group.figures) for group in found.groups]
        figures = [(name, row.tp + row.fn, row.recall, row.recall_range) for name, row in rows]
    return [
        MissedMost(
            found.by,
            name,
            at_risk < SMALLEST_GROUP,
            recall,
            bounds,
            recall_of_all,
            over_term=isinstance(found, TermBreakdown),
        )
        for name, at_risk, recall, bounds in figures
        if recall is not None and bounds
    ]


def missed_most(breakdowns: Sequence[Breakdown | TermBreakdown], recall_of_all: float | None) -> MissedMost | None:
    """Of the groups that have another beside them. One with a handful at risk is named only if no larger one lags."""
    compared = [_candidates(found, recall_of_all or 0) for found in breakdowns]
    candidates = [group for groups in compared if len(groups) > 1 for group in groups]
    return min(
        candidates, key=lambda group: (group.recall >= group.recall_of_all, group.is_small, group.recall), default=None
    )
