"""Ridge logistic regression. It gives what scikit-learn's does, and importing that takes longer than all our fits."""

import numpy as np

from threshold_core.domain.arrays import Floats

MOST_STEPS = 100
CLOSE_ENOUGH = 1e-7  # of the loss for each row, that one more step could gain


def sigmoid(log_odds: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def fit(inputs: Floats, labels: Floats, penalty: float) -> Floats:
    """By Newton's method. The last weight is the intercept, which is not penalised. Both outcomes must be there."""
    rows = np.column_stack([inputs, np.ones(len(inputs))])
    ridge = np.append(np.full(inputs.shape[1], penalty), 0)

    def loss(weights: Floats) -> float:
        log_odds = rows @ weights
        return float((np.logaddexp(0, log_odds) - labels * log_odds).sum() + ridge @ weights**2 / 2)

    weights = np.zeros(len(ridge))
    for _ in range(MOST_STEPS):
        chance = sigmoid(rows @ weights)
        slope = (chance - labels) @ rows + ridge * weights
        scaled = rows * np.sqrt(chance * (1 - chance))[:, None]
        step = np.linalg.solve(scaled.T @ scaled + np.diag(ridge), slope)
        if slope @ step < CLOSE_ENOUGH * len(rows):
            return np.asarray(weights - step)
        before = loss(weights)
        while loss(weights - step) > before:
            step /= 2
        weights = weights - step
    return weights
