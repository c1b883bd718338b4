"""Rules, for a college with no past outcomes. The score is the share of them that a learner meets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.display import count
from threshold_core.domain.examples import Examples
from threshold_core.domain.load import Column
from threshold_core.domain.night import Rule

FEATURE_OF: dict[Rule, str] = {"absences": "absences", "days_silent": "days_silent", "missed_work": "missed"}
TABLE_OF: dict[Rule, str] = {"absences": "attendance", "days_silent": "activity", "missed_work": "submissions"}
NO_RULE_IS_MET = "No rule is met"


def _fact(rule: Rule, number: int) -> str:
    return {
        "absences": f"Absent from {count(number, 'class', 'classes')}",
        "days_silent": f"No activity for {count(number, 'day')}",
        "missed_work": f"Has not submitted {count(number, 'assessment')} due",
    }[rule]


@dataclass(frozen=True)
class RulesScorer:
    """A rule is not met where its number is unknown."""

    rules: Mapping[Rule, int]
    kinds = ()

    @property
    def only(self) -> list[str]:
        return [FEATURE_OF[rule] for rule in self.rules]

    def _numbers(self, examples: Examples) -> Floats:
        return examples.features.reindex(columns=self.only).to_numpy(float)

    def scores(self, examples: Examples) -> Floats:
        return np.asarray((self._numbers(examples) >= list(self.rules.values())).mean(axis=1))

    def reasons(self, examples: Examples, wanted: Bools, columns: Sequence[Column]) -> list[list[str]]:
        def met_by(numbers: list[float]) -> list[str]:
            each = zip(self.rules.items(), numbers, strict=True)
            return [
                f"{_fact(rule, int(own))}; the rule is {least} or more" for (rule, least), own in each if own >= least
            ]

        return [met_by(numbers) or [NO_RULE_IS_MET] for numbers in self._numbers(examples)[wanted].tolist()]
