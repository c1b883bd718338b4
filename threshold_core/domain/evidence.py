"""Who bears a model's mistakes, and what a finished term would have been like."""

from dataclasses import dataclass
from datetime import date

from threshold_core.domain.decision import Decision
from threshold_core.domain.load import Column
from threshold_core.domain.model import ModelSummary
from threshold_core.domain.sweep import Range, SweepRow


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
    columns: list[Column]


@dataclass(frozen=True)
class Evidence:
    """About a night's model at one threshold: what `errors` prints and `report` lays out."""

    as_of: date
    threshold: float
    is_chosen: bool
    figures: SweepRow
    rows: list[SweepRow]
    ranges: str
    by_setting: list[Breakdown]
    by_protected: list[Breakdown]
    missed: list[Contrast]
    calibration: list[ScoreBand]
    rivals: list[Rival]
    model: ModelSummary
    data: DataSummary
    decision: Decision | None


@dataclass(frozen=True)
class BacktestRow:
    threshold: float
    new_flags_by_week: list[int]
    new_flags_per_week: float
    at_risk_ever_flagged: float | None
    others_ever_flagged: float | None
    withdrew: int
    flagged_before_withdrawing: float | None
    median_days_of_warning: float | None  # from the first flag to the withdrawal


@dataclass(frozen=True)
class Backtest:
    term: str
    enrolments: int
    rows: list[BacktestRow]
