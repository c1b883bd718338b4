"""How tonight's learners differ from the holdout on the same course days. Drift is reported, and stops nothing."""

import pandas as pd

from threshold_core.domain.sweep import Profile

NOTABLE = 0.5  # standard deviations
FEWEST = 30  # learners


def profile(numbers: pd.DataFrame) -> Profile:
    filled = (cells.dropna().astype(float) for _, cells in numbers.items())
    return {str(cells.name): (float(cells.mean()), float(cells.std())) for cells in filled if len(cells) >= FEWEST}


def drift(holdout: Profile, tonight: Profile, in_words: dict[str, str]) -> list[str]:
    return [
        f"Drift in {in_words[name]}: its mean is {tonight[name][0]:.3g} tonight, and {mean:.3g} on the holdout."
        for name, (mean, spread) in sorted(holdout.items())
        if name in tonight and abs(tonight[name][0] - mean) > NOTABLE * max(spread, tonight[name][1])
    ]
