"""What each threshold would do."""

from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING, Literal

from threshold_core.domain.effect import ContactInHoldout, Detectable
from threshold_core.domain.night import Hold
from threshold_core.domain.question import WORDS, QuestionName, ScorerKind, Words
from threshold_core.domain.term import Forecast, Outlook, Range

if TYPE_CHECKING:
    import pandas as pd

type Profile = dict[str, tuple[float, float]]  # each feature's mean and standard deviation

GRID = tuple(step / 20 for step in range(1, 20))  # dividing gives 0.7; adding or multiplying gives 0.7000000000000001


@dataclass(frozen=True)
class SweepRow:
    """The holdout's figures are for tonight's course days alone."""

    threshold: float
    tp: int
    fp: int
    fn: int
    tn: int
    flagged: int
    recall: float | None
    precision: float | None
    recall_range: Range | None
    precision_range: Range | None
    flagged_tonight: int | None
    over_term: Forecast | None = None
    # The least and the most, where the holdout has learners who were reached, ended well and have no stand-in.
    recall_without_contact: Range | None = None
    precision_without_contact: Range | None = None
    detectable: Detectable | None = None  # with a comparison group


@dataclass(frozen=True)
class SweepSummary:
    sweep_id: int
    night_id: int
    model_id: int
    days: list[int]  # the course days at which the holdout was taken; none for one table
    as_of: date
    population: int
    held: list[Hold]
    question: QuestionName
    scorer: ScorerKind


@dataclass(frozen=True)
class Sweep:
    """One model's scores for one night's holdout."""

    about: SweepSummary
    holdout: pd.DataFrame  # schemas.HOLDOUT
    profile: Profile  # of the holdout, to measure drift against


@dataclass(frozen=True)
class Suggestion:
    question: str
    threshold: float | None  # None: the target cannot be reached
    answer: str
    horizon: Literal["tonight", "term"] = "tonight"  # that it was judged on


@dataclass(frozen=True)
class Targets:
    """What a person asks a threshold for."""

    recall: float | None = None
    capacity: int | None = None
    cost_ratio: float | None = None
    most_in_time: bool = False  # at the sweep's pace


@dataclass(frozen=True)
class AtEqualCost:
    """The model's threshold is the one that flags as many as the rules do."""

    rules: SweepRow
    model: SweepRow


@dataclass(frozen=True)
class ModelBeside:
    """On the holdout of the rules that score."""

    model_id: int
    roc_auc: float
    rules_roc_auc: float
    verdict: str  # on the model
    rows: list[AtEqualCost]


@dataclass(frozen=True)
class SweepReport:
    rows: list[SweepRow]
    about: SweepSummary | None = field(metadata={"inline": True})  # None for a file of scores
    per_week: int | None  # the pace that `over_term` keeps to
    comparison_share: float  # which it holds back
    outlook: Outlook | None
    holdout: int
    at_risk: int  # in the holdout
    ranges: str  # what they cover
    contact: ContactInHoldout | None
    suggestions: list[Suggestion]
    model_beside: ModelBeside | None
    shares_the_pace: bool  # with another question, which the forecast leaves out
    rules: int  # how many are listed, where rules score

    @property
    def words(self) -> Words:
        return WORDS[self.about.question if self.about else "course"]
