"""Keeps an erased learner out of later loads. Only keyed hashes of what told them are stored."""

import hmac
from dataclasses import dataclass

import pandas as pd

from threshold_core.checks.identities import NAME_ALONE, SPELLING, marks, unshared
from threshold_core.domain.flag import Learner


@dataclass(frozen=True)
class Erasures:
    salt: bytes
    id_hashes: set[bytes]
    mark_hashes: set[bytes]

    def _hash(self, text: str) -> bytes:
        return hmac.digest(self.salt, text.encode(), "sha256")

    def hash_of_id(self, id_scope: str, learner_id: str) -> bytes:
        return hmac.digest(self.salt + id_scope.encode(), learner_id.encode(), "sha256")

    def hashes_of_marks(self, learner: Learner) -> list[bytes]:
        """A hash cannot show that a namesake has another email, so a name counts only where there is nothing else."""
        theirs = marks(pd.DataFrame([learner]), row_ids=bool(learner.id_scope)).iloc[0].dropna()
        surer = theirs.drop(NAME_ALONE, errors="ignore")
        return [self._hash(mark) for mark in (surer if len(surer) else theirs)]

    def has_id(self, id_scope: str, learner_id: str) -> bool:
        return self.hash_of_id(id_scope, learner_id) in self.id_hashes

    def alike(self, learners: pd.DataFrame, id_scope: str) -> set[str]:
        """The ids of those who bear a mark of an erased learner. Each has one row."""
        found: set[str] = set()
        for way, texts in marks(learners, row_ids=bool(id_scope)).items():
            texts = texts if way == SPELLING else unshared(texts)
            erased = [self._hash(text) in self.mark_hashes for text in texts]
            found |= set(learners["learner_id"].loc[texts.index[erased]])
        return found
