"""A scorer as it is stored. Rules and given scores are models with nothing to train."""

from dataclasses import dataclass, field
from datetime import datetime

from threshold_core.domain.night import Rule
from threshold_core.domain.question import QuestionName, ScorerKind


@dataclass(frozen=True)
class NumberInput:
    """A value between two knots is interpolated."""

    feature: str
    knots: list[float]
    scores: list[float]  # what each knot maps to
    blank: bool  # also feed whether it is missing

    @property
    def width(self) -> int:
        return 1 + self.blank


@dataclass(frozen=True)
class CategoryInput:
    """One input for each category. Any other value sets none."""

    feature: str
    categories: list[str | None]

    @property
    def width(self) -> int:
        return len(self.categories)


Input = NumberInput | CategoryInput


@dataclass(frozen=True)
class Parameters:
    encoding: list[Input]
    weights: bytes  # safetensors, with no trace of the device that trained them


@dataclass(frozen=True)
class ModelFacts:
    kinds: list[str]  # that have features of their own: of activity or, for the question `return`, of outcome
    device: str
    roc_auc: float | None  # out of fold. Schema 0001 did not measure it
    beats_chance: bool
    rows: int
    enrolments: int
    terms: list[str]
    question: QuestionName = "course"
    scorer: ScorerKind = "model"
    rules: dict[Rule, int] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelSummary:
    model_id: int
    trained_at: datetime
    facts: ModelFacts = field(metadata={"inline": True})


@dataclass(frozen=True)
class Model(ModelSummary):
    lineage: str  # equal for models that can stand in for each other
    parameters: Parameters


@dataclass(frozen=True)
class Retrained:
    night_id: int
    model_id: int
    facts: ModelFacts = field(metadata={"inline": True})


@dataclass(frozen=True)
class RetrainedModels:
    first: Retrained = field(metadata={"inline": True})
    questions: list[Retrained]
