"""95% ranges for recall and precision.

For dated data they describe the next term. Course runs differ by more than chance, so the holdout's uncertainty is
measured between runs; the next term adds that of one term's worth of new runs; and precision also moves with the share
of learners at risk, which differs between terms. The total becomes an effective number of learners for a Wilson
interval, so a range never leaves 0 to 1 and never shrinks to a point.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.evaluation.counts import flagged

Z = 1.96


@dataclass(frozen=True)
class Ranges:
    """Each is shaped (thresholds, 2), with NaN where the ratio has no denominator."""

    recall: Floats
    precision: Floats


def wilson(rate: Floats, size: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        centre = rate + Z**2 / (2 * size)
        spread = Z * np.sqrt(rate * (1 - rate) / size + Z**2 / (4 * size**2))
        low, high = (centre - spread) / (1 + Z**2 / size), (centre + spread) / (1 + Z**2 / size)
    return np.stack([np.clip(low, 0, rate), np.clip(high, rate, 1)], axis=-1)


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

    def total(steps: Floats | Ints, start: float = 0) -> Floats:
        return np.asarray(np.cumsum(np.r_[start, steps])[reached])

    parts, wholes = total(hit), total(whole - whole_before, first_wholes.sum())
    rate = parts / wholes
    squared_residuals = (
        total(part**2 - part_before**2)
        - 2 * rate * total(part * whole - part_before * whole_before)
        + rate**2 * total(whole**2 - whole_before**2, (first_wholes**2).sum())
    )
    return np.asarray(hits.ngroups / max(hits.ngroups - 1, 1) * squared_residuals / wholes**2)


def _range(ranked: pd.DataFrame, reached: Ints, *, of_flagged: bool, log_odds_variance: float = 0) -> Floats:
    hit = ranked["label"].to_numpy(float)
    run, term = ranked["run"].to_numpy(), ranked["term_number"].to_numpy()
    size = reached.astype(float) if of_flagged else np.full(len(reached), hit.sum())
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = np.cumsum(np.r_[0, hit])[reached] / size
        chance = rate * (1 - rate)
        between = np.maximum(*(_variance_between(by, hit, reached, of_flagged=of_flagged) for by in (run, term)))
        excess = np.where(chance > 0, np.fmax(1, between * size / chance), 1)
        next_term = term.max() + 1 if run.max() > 0 else 0
        return wilson(rate, 1 / (excess * (1 + next_term) / size + chance * log_odds_variance))


def _prevalence_variance(holdout: pd.DataFrame) -> float:
    """How far the at-risk log-odds vary between terms, beyond what chance explains."""
    labels = holdout.groupby("term")["label"]
    bad, good = labels.sum().to_numpy() + 0.5, (labels.size() - labels.sum()).to_numpy() + 0.5
    if len(bad) < 2:
        return 0.0
    return max(0.0, float(np.var(np.log(bad / good), ddof=1) - np.mean(1 / bad + 1 / good)))


def ranges(holdout: pd.DataFrame, thresholds: Floats) -> Ranges:
    if holdout.empty:
        return Ranges(*np.full((2, len(thresholds), 2), np.nan))
    groups = {"run": holdout.groupby(["term", "course"]).ngroup(), "term_number": holdout.groupby("term").ngroup()}
    ranked = holdout[["score", "label"]].assign(**groups).sort_values("score", ascending=False)
    reached = flagged(holdout["score"].to_numpy(np.float64), thresholds)
    return Ranges(
        _range(ranked, reached, of_flagged=False),
        _range(ranked, reached, of_flagged=True, log_odds_variance=_prevalence_variance(holdout)),
    )


def what_ranges_cover(holdout: pd.DataFrame) -> str:
    terms = holdout["term"].nunique()
    if terms > 1:
        return f"Ranges (95%) describe the next term, from how course runs and the {terms} finished terms differed."
    source = "one finished term" if holdout["term"].ne("").any() else "one undated table"
    return f"Ranges (95%) come from {source}, so they cannot cover a change between terms."
