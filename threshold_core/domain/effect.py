"""Whether contact helped, what a comparison group could show, and what contact has done to the holdout."""

from dataclasses import dataclass, field

from threshold_core.domain.question import QuestionName
from threshold_core.domain.term import Range


@dataclass(frozen=True)
class Estimate:
    """Differences are in the share who ended at risk, so one below 0 is for the better."""

    at_risk_offered: float | None = None
    at_risk_comparison: float | None = None
    difference: float | None = None  # by assignment, whatever reviewers then did
    difference_range: Range | None = None
    kept_per_100: float | None = None  # the same, as learners kept for each hundred offered
    kept_per_100_range: Range | None = None
    difference_if_reached: float | None = None  # if being sent to the queue changes nothing for those not reached
    difference_if_reached_range: Range | None = None


@dataclass(frozen=True)
class EffectRow:
    """It counts learners, once in each term."""

    term: str | None  # None for all together
    offered: int  # sent to the queue
    comparison: int
    reviewed: int  # of the offered
    reached: int
    reached_in_comparison: int  # after a referral, or once the comparison had ended
    outcome_unknown: int  # drawn, and left out of all these
    outcome_unknown_in_comparison: int  # of those
    kept_per_100_if_they_left: float | None  # as is likely, where an export drops its leavers
    estimate: Estimate = field(metadata={"inline": True})
    verdict: str  # or why there is no estimate
    question: QuestionName


@dataclass(frozen=True)
class Effect:
    rows: list[EffectRow]  # for each question: its finished terms with a comparison group, and then all
    other_terms: list[EffectRow]  # in which learners reached the queue, and which give no estimate


@dataclass(frozen=True)
class Detectable:
    """The smallest true effect, in learners kept for each hundred offered, that would show four times in five."""

    comparison_share: float
    learners: int  # who would be drawn in one term
    one_term: float | None  # None: not even keeping all who are at risk would show
    three_terms: float | None
    is_too_small: bool


@dataclass(frozen=True)
class ContactInHoldout:
    """It counts the holdout's rows."""

    stand_ins: int  # of a comparison group, before they are repeated for those who were sent to the queue
    reached: int  # with nobody to stand in for them
    ended_well: int  # of those
    at_risk: float  # the share of the holdout, as recorded
    at_risk_if_it_helps: float  # without contact, if that saves three in ten of those at risk whom it reaches
    at_risk_at_most: float  # if it saved all who were reached and ended well
