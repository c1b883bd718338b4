"""How tonight's learners differ from the holdout on the same course days. Drift is reported, and stops nothing."""

from collections.abc import Callable

import pandas as pd

NOTABLE = 0.5  # standard deviations
FEWEST = 30  # learners


def profile(numbers: pd.DataFrame) -> dict[str, tuple[float, float]]:
    """Each column's mean and standard deviation."""
    filled = (cells.dropna().astype(float) for _, cells in numbers.items())
    return {str(cells.name): (float(cells.mean()), float(cells.std())) for cells in filled if len(cells) >= FEWEST}


def drift(
    holdout: dict[str, tuple[float, float]], tonight: dict[str, tuple[float, float]], in_words: Callable[[str], str]
) -> list[str]:
    return [
        f"Drift in {in_words(name)}: its mean is {tonight[name][0]:.3g} tonight, and {mean:.3g} on the holdout."
        for name, (mean, spread) in sorted(holdout.items())
        if name in tonight and abs(tonight[name][0] - mean) > NOTABLE * max(spread, tonight[name][1])
    ]
