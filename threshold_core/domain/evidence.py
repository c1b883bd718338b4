"""Who bears a model's mistakes, and what a finished term would have been like."""

from dataclasses import dataclass
from datetime import date

from threshold_core.domain.decision import Decision
from threshold_core.domain.effect import ContactInHoldout, Effect
from threshold_core.domain.load import Column
from threshold_core.domain.model import ModelSummary
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import SweepRow
from threshold_core.domain.term import Outlook, OverTerm, Range


@dataclass(frozen=True)
class Group:
    name: str
    learners: int
    size: int  # enrolments
    figures: SweepRow
    troubled: float | None  # of those not at risk, the share flagged
    troubled_range: Range | None


@dataclass(frozen=True)
class Breakdown:
    by: str
    groups: list[Group]
    hidden: int  # groups that are too small to show, or from which a small one could be worked out
    recall_gap: float | None  # between the highest and lowest group
    precision_gap: float | None
    gap_is_clear: bool  # two groups' ranges for recall do not overlap


@dataclass(frozen=True)
class TermGroup:
    """See OverTerm. The ranges cover chance in the holdout alone."""

    name: str
    learners: int
    at_risk: int
    recall: float | None
    recall_range: Range | None
    in_time: float | None
    in_time_range: Range | None
    others_flagged: float | None
    others_flagged_range: Range | None
    left_waiting: float | None  # of those at risk, the share who were flagged and never got a place


@dataclass(frozen=True)
class TermBreakdown:
    by: str
    groups: list[TermGroup]
    hidden: int


@dataclass(frozen=True)
class MissedMost:
    """The protected group, or else the course or programme, with the lowest recall. One table has only tonight's."""

    by: str
    name: str
    is_small: bool  # it has under ten at risk
    recall: float
    recall_range: Range
    recall_of_all: float
    over_term: bool


@dataclass(frozen=True)
class ScoreBand:
    size: int
    mean_score: float
    at_risk: float
    at_risk_range: Range | None


@dataclass(frozen=True)
class Contrast:
    """One fact's average among three kinds of learner."""

    fact: str
    missed: float
    flagged: float  # and at risk
    not_at_risk: float


@dataclass(frozen=True)
class Rival:
    name: str
    roc_auc: float | None
    figures: SweepRow  # at the cut that flags as nearly as possible as many as the model
    verdict: str  # on the model


@dataclass(frozen=True)
class DataSummary:
    dated: bool
    holdout: int
    days: list[int]
    tonight: int
    at_risk_means: list[str]
    return_days: int
    columns: list[Column]


@dataclass(frozen=True)
class Evidence:
    """About a night's model at one threshold and pace: what `errors` prints and `report` lays out."""

    as_of: date
    threshold: float
    per_week: int | None
    comparison_share: float
    is_chosen: bool
    figures: SweepRow
    rows: list[SweepRow]
    ranges: str
    contact: ContactInHoldout | None
    outlook: Outlook | None
    over_term_by_group: list[TermBreakdown]
    missed_most: MissedMost | None
    # These two are for tonight's course days alone.
    by_setting: list[Breakdown]
    by_protected: list[Breakdown]
    missed: list[Contrast]
    calibration: list[ScoreBand]
    rivals: list[Rival]
    model: ModelSummary
    data: DataSummary
    decision: Decision | None
    effect: Effect


@dataclass(frozen=True)
class BacktestRow:
    threshold: float
    over_term: OverTerm
    # The rest count enrolments.
    new_flags_by_week: list[int]
    new_flags_per_week: float
    at_risk_ever_flagged: float | None
    others_ever_flagged: float | None
    withdrew: int
    flagged_before_withdrawing: float | None
    median_days_of_warning: float | None  # from the first flag to the withdrawal


@dataclass(frozen=True)
class Backtest:
    question: QuestionName
    term: str
    enrolments: int  # or learners' terms
    learners: int
    per_week: int | None
    rows: list[BacktestRow]
