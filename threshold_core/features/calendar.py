"""Which course runs teach, which are scored, and on which course days."""

from collections.abc import Sequence

import numpy as np

from threshold_core.features.cohort import Cohort
from threshold_core.tables import Block, Bools, Ints, lots

TRAINING_DAYS = 10
STANDARD_DAYS = (14, 28, 56, 112)
SWEEP_DAYS = 20
LAST_DAYS = 14  # or the last quarter of the run, if that is longer


def length(block: Block) -> int:
    return (block.ends_on or 0) - (block.starts_on or 0)


def has_ended(block: Block, today: int) -> bool:
    return block.ends_on is not None and block.ends_on < today


def is_scored_on(block: Block, today: int, first_day: int) -> bool:
    return block.starts_on is not None and first_day <= today - block.starts_on <= length(block)


def is_ending(block: Block, today: int) -> bool:
    """In its last days a whole class may have its results."""
    return block.ends_on is not None and block.ends_on - today <= max(LAST_DAYS, length(block) / 4)


def has_result(block: Block, today: int) -> Bools:
    return np.asarray((block.roster["at_risk"].notna() & (block.roster["posted_on"] <= today)).to_numpy())


def gives_labels(block: Block, today: int) -> bool:
    if block.starts_on is None:
        return bool(block.roster["at_risk"].notna().any())
    return has_ended(block, today) and block.results_posted


def to_score(block: Block, today: int, first_day: int) -> Bools:
    """Which of the block's enrolments are in tonight's population."""
    if block.starts_on is None:
        return block.roster["at_risk"].isna().to_numpy()
    if not is_scored_on(block, today, first_day):
        return np.zeros(len(block.roster), bool)
    return np.asarray(Cohort.of(block, np.array([today - block.starts_on])).active[0] & ~has_result(block, today))


def training_days(block: Block, first_day: int) -> Ints:
    """Days across the run, closer together early on. Each run has its own, so that together they cover every day."""
    offset = lots([f"{block.course}\n{block.term}"])[0]
    first = min(first_day, length(block))
    spread = ((np.arange(TRAINING_DAYS) + offset) / TRAINING_DAYS) ** 2
    return np.unique(first + np.floor(spread * (length(block) - first + 1)).astype(int))


def sweep_days(blocks: Sequence[Block], today: int, first_day: int) -> list[int]:
    """The course days of tonight's population, each repeated in proportion to the enrolments that stand on it."""
    runs = [(today - block.starts_on, block) for block in blocks if block.starts_on is not None]
    if not runs:
        return []
    sizes = [int(to_score(block, today, first_day).sum()) for _, block in runs]
    if not any(sizes):
        return [max(day, first_day) for day in STANDARD_DAYS]
    days = np.sort(np.repeat([day for day, _ in runs], sizes))
    return [int(day) for day in days[((np.arange(SWEEP_DAYS) + 0.5) / SWEEP_DAYS * len(days)).astype(int)]]


def holdout_days(block: Block, days: Sequence[int]) -> Ints:
    """One of `days` for each enrolment of a finished run, so that nobody is counted twice.

    A run too short for all of them is taken on its last day.
    """
    fitting = np.array([day for day in days if day <= length(block)] or [length(block)])
    return np.asarray(fitting[(block.roster["lot"].to_numpy() * 2**40).astype(np.int64) % len(fitting)])
