"""95% ranges for shares of learners.

For dated data they describe the next term. Course runs differ by more than chance, so the holdout's uncertainty is
measured between runs; the next term adds that of one term's worth of new runs; and precision also moves with the share
of learners at risk, which differs between terms. The total becomes an effective number of learners for a Wilson
interval, so a range never leaves 0 to 1 and never shrinks to a point.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints
from threshold_core.domain.term import Range
from threshold_core.evaluation.counts import copies_of, flagged

Z = 1.96
TERM_DRIFT = 0.25  # of a whole term's share, in log-odds: what two or three terms are too few to show


@dataclass(frozen=True)
class Ranges:
    """Each is shaped (thresholds, 2), with NaN where the ratio has no denominator."""

    recall: Floats
    precision: Floats


@dataclass(frozen=True)
class Groups:
    """The course run and the term of each of a holdout's rows, by number."""

    run: Ints
    term: Ints
    terms: int  # none if all rows are of one course run
    prevalence_variance: float
    copies: Floats

    @staticmethod
    def of(holdout: pd.DataFrame) -> Groups:
        run, term = (holdout.groupby(by).ngroup().to_numpy() for by in (["term", "course"], "term"))
        return Groups(
            run, term, term.max() + 1 if run.max() > 0 else 0, _prevalence_variance(holdout), copies_of(holdout)
        )


def pair(bounds: Floats) -> Range | None:
    return None if np.isnan(bounds).any() else (float(bounds[0]), float(bounds[1]))


def wilson(rate: Floats, size: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        centre = rate + Z**2 / (2 * size)
        spread = Z * np.sqrt(rate * (1 - rate) / size + Z**2 / (4 * size**2))
        low, high = (centre - spread) / (1 + Z**2 / size), (centre + spread) / (1 + Z**2 / size)
    return np.stack([np.clip(low, 0, rate), np.clip(high, rate, 1)], axis=-1)


def by_chance(part: Bools, whole: Bools, copies: Floats) -> Range | None:
    """For comparing groups, and not for foreseeing a term."""
    if not whole.any():
        return None
    return pair(wilson(np.array(part.sum() / whole.sum()), np.array(whole.sum() / copies[whole].mean())))


def _excess(rate: Floats, size: Floats, between: Floats, repeated: Floats) -> Floats:
    """By how many times chance the variance between groups exceeds what chance and `repeated` rows explain."""
    chance = rate * (1 - rate)
    return np.where(chance > 0, np.fmax(0, between * size / chance - repeated), 0)


def over_next_term(part: Bools, whole: Bools, groups: Groups, *, weight: float, with_prevalence: bool) -> Range | None:
    """For a share of the holdout's learners, each of whom stands for `weight` of the next term's."""
    size = np.array(whole.sum(), float)
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = part.sum() / size
        residuals = (np.bincount(by, part - rate * whole) for by in (groups.run, groups.term))
        between = max(len(each) / max(len(each) - 1, 1) * (each**2).sum() for each in residuals) / size**2
        repeated = groups.copies[whole].sum() / size
        excess = _excess(rate, size, between, repeated)
        of_holdout, of_new_runs, of_new_learners = repeated + excess, excess * groups.terms, 1 / weight
        in_log_odds = TERM_DRIFT**2 + (groups.prevalence_variance if with_prevalence else 0)
        return pair(
            wilson(rate, 1 / ((of_holdout + of_new_runs + of_new_learners) / size + rate * (1 - rate) * in_log_odds))
        )


def _variance_between(group: Ints, hit: Floats, reached: Ints, *, of_flagged: bool) -> Floats:
    """The variance of a pooled ratio, from how its groups differ. Rows come from the highest score down.

    A group's part is its hits among the rows that a threshold has `reached`. Its whole is those rows, or all its hits.
    The sums over groups are kept up row by row, since there may be thousands of groups and of thresholds.
    """
    hits = pd.Series(hit).groupby(group)
    part = hits.cumsum().to_numpy()
    whole = (hits.cumcount() + 1 if of_flagged else hits.transform("sum")).to_numpy()
    part_before, whole_before = part - hit, whole - of_flagged
    first_wholes = np.zeros(1) if of_flagged else hits.sum().to_numpy()

    def total(steps: Floats | Ints, start: float | np.floating = 0) -> Floats:
        return np.asarray(np.cumsum(np.r_[start, steps])[reached])

    parts, wholes = total(hit), total(whole - whole_before, first_wholes.sum())
    rate = parts / wholes
    squared_residuals = (
        total(part**2 - part_before**2)
        - 2 * rate * total(part * whole - part_before * whole_before)
        + rate**2 * total(whole**2 - whole_before**2, (first_wholes**2).sum())
    )
    return np.asarray(hits.ngroups / max(hits.ngroups - 1, 1) * squared_residuals / wholes**2)


def _range(hit: Floats, groups: Groups, reached: Ints, *, of_flagged: bool) -> Floats:
    size = reached.astype(float) if of_flagged else np.full(len(reached), hit.sum())
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = np.cumsum(np.r_[0, hit])[reached] / size
        each = (_variance_between(by, hit, reached, of_flagged=of_flagged) for by in (groups.run, groups.term))
        repeated = (np.cumsum(np.r_[0, groups.copies])[reached] if of_flagged else groups.copies @ hit) / size
        excess = _excess(rate, size, np.maximum(*each), repeated)
        of_holdout, of_next_term = repeated + excess, (1 + excess) * groups.terms
        in_log_odds = groups.prevalence_variance if of_flagged else 0
        return wilson(rate, 1 / ((of_holdout + of_next_term) / size + rate * (1 - rate) * in_log_odds))


def _prevalence_variance(holdout: pd.DataFrame) -> float:
    """How far the at-risk log-odds vary between terms, beyond what chance explains."""
    labels = holdout.groupby("term")["label"]
    bad, good = labels.sum().to_numpy() + 0.5, (labels.size() - labels.sum()).to_numpy() + 0.5
    if len(bad) < 2:
        return 0.0
    return max(0.0, float(np.var(np.log(bad / good), ddof=1) - np.mean(1 / bad + 1 / good)))


def ranges(holdout: pd.DataFrame, thresholds: Floats) -> Ranges:
    """For one night's recall and precision, at any number of thresholds."""
    if holdout.empty:
        return Ranges(*np.full((2, len(thresholds), 2), np.nan))
    ranked = holdout.sort_values("score", ascending=False)
    hit, groups = ranked["label"].to_numpy(float), Groups.of(ranked)
    reached = flagged(holdout["score"].to_numpy(np.float64), thresholds)
    return Ranges(_range(hit, groups, reached, of_flagged=False), _range(hit, groups, reached, of_flagged=True))


def what_ranges_cover(holdout: pd.DataFrame) -> str:
    terms = holdout["term"].nunique()
    if not terms:
        return "No learner in the holdout has an outcome yet, so nothing shows how many of the flags are right."
    if terms > 1:
        return f"Ranges (95%) describe the next term, from how course runs and the {terms} finished terms differed."
    source = "one finished term" if holdout["term"].ne("").any() else "one undated table"
    return f"Ranges (95%) come from {source}, so they cannot cover a change between terms."
