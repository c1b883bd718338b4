"""What can be asked about learners, what can answer it, and the words for both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from threshold_core.domain.errors import BadInput

QuestionName = Literal["course", "return"]
ScorerKind = Literal["model", "rules", "given"]

QUESTIONS: tuple[QuestionName, ...] = get_args(QuestionName)


@dataclass(frozen=True)
class Words:
    title: str
    unit: str  # what has a score
    past_unit: str  # of which a learner may have several
    period: str
    at_risk: str  # to follow "learners who"
    not_at_risk: str


WORDS: dict[QuestionName, Words] = {
    "course": Words(
        title="Who will fail or leave a course",
        unit="enrolment",
        past_unit="enrolment",
        period="course",
        at_risk="would fail or leave",
        not_at_risk="would pass anyway",
    ),
    "return": Words(
        title="Who will not come back",
        unit="learner",
        past_unit="learner-term",
        period="term",
        at_risk="would not come back",
        not_at_risk="would come back or graduate",
    ),
}


def scorer_name(kind: ScorerKind, model_id: int) -> str:
    return {"model": f"model {model_id}", "rules": "the rules", "given": "the given scores"}[kind]


def among(asked: Sequence[QuestionName], named: QuestionName | None) -> list[QuestionName]:
    """The one that is named, or else all that are asked."""
    if named and named not in asked:
        raise BadInput(f"The question {named} is not asked. Load the data with --question for each that you want.")
    return [named] if named else list(asked)


def just_one(asked: Sequence[QuestionName], named: QuestionName | None) -> QuestionName:
    first, *others = among(asked, named)
    if others:
        raise BadInput(f"Several questions are asked. Say which with --question {' or --question '.join(asked)}.")
    return first
