"""95% ranges for recall and precision.

For dated data they describe the next term. Course runs differ by more than chance, so the holdout's uncertainty is
measured between runs; the next term adds that of one term's worth of new runs; and precision also moves with the share
of learners at risk, which differs between terms. The total becomes an effective number of learners for a Wilson
interval, so a range never leaves 0 to 1 and never shrinks to a point.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.evaluation.counts import counts
from threshold_core.tables import Floats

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


def _between(parts: Floats, wholes: Floats) -> Floats:
    """The variance of a pooled ratio, from how its groups (rows) differ."""
    groups = len(parts)
    residuals = parts - wholes * parts.sum(axis=0) / wholes.sum(axis=0)
    return np.asarray(groups / max(groups - 1, 1) * (residuals**2).sum(axis=0) / wholes.sum(axis=0) ** 2)


def _range(parts: Floats, wholes: Floats, term_of_run: "pd.Index[str]", log_odds_variance: float) -> Floats:
    terms = len(term_of_run.unique())
    by_term = (pd.DataFrame(values).groupby(term_of_run).sum().to_numpy() for values in (parts, wholes))
    with np.errstate(divide="ignore", invalid="ignore"):
        size = wholes.sum(axis=0)
        rate = parts.sum(axis=0) / size
        chance = rate * (1 - rate)
        excess = np.fmax(1, np.maximum(_between(parts, wholes), _between(*by_term)) * size / chance)
        next_term = terms if len(parts) > 1 else 0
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
    runs = [(run["term"].iloc[0], counts(run, thresholds)) for _, run in holdout.groupby(["term", "course"])]
    term_of_run = pd.Index([term for term, _ in runs])
    hits, alarms = (np.array([getattr(run, name) for _, run in runs], float) for name in ("tp", "fp"))
    at_risk = np.array([[run.at_risk] for _, run in runs]) + 0 * hits
    return Ranges(
        _range(hits, at_risk, term_of_run, 0.0),
        _range(hits, hits + alarms, term_of_run, _prevalence_variance(holdout)),
    )


def what_ranges_cover(holdout: pd.DataFrame) -> str:
    terms = holdout["term"].nunique()
    if terms > 1:
        return f"Ranges (95%) describe the next term, from how course runs and the {terms} finished terms differed."
    source = "one finished term" if holdout["term"].ne("").any() else "one undated table"
    return f"Ranges (95%) come from {source}, so they cannot cover a change between terms."
