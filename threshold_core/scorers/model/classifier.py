"""A trained classifier, and what it says of examples.

The forward pass is written once, in operations that torch and NumPy share. Training runs it on torch tensors; scoring
runs it on NumPy arrays, so that a night with nothing to train never spends the seconds that importing torch takes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy

from threshold_core.domain.arrays import Bools, Floats, Ints
from threshold_core.domain.examples import Examples
from threshold_core.domain.model import Parameters
from threshold_core.progress import one_thread_for_blas
from threshold_core.scorers.model.encoding import can_be_negative, encode
from threshold_core.scorers.model.regression import sigmoid

type Array = Any  # torch's or NumPy's

MEMBERS = 5
HIDDEN = 32
CHUNK = 2048  # rows at a time. More would outgrow the processor's cache, and fewer keep other threads waiting
STEPS = (0.25, 0.75)  # along the path of integrated gradients


def _relu(values: Array) -> Array:
    """In place."""
    return np.maximum(values, 0, out=values) if isinstance(values, np.ndarray) else values.relu_()


def _layers(weights: dict[str, Array], inputs: Array, above: Array) -> tuple[Array, Array]:
    """Both hidden layers, shaped (members, units, rows). In that order no step has to rearrange them."""
    first = weights["first"].T @ inputs.T
    first += weights["first_above"].T @ above.T
    first += weights["first_bias"][:, None]
    first = _relu(first).reshape(MEMBERS, HIDDEN, len(inputs))
    second = weights["second"].swapaxes(1, 2) @ first
    second += weights["second_bias"].swapaxes(1, 2)
    return first, _relu(second)


def member_logits(weights: dict[str, Array], inputs: Array) -> Array:
    """One column per network. Each input that has weights for it is fed twice: whole, and its part above the middle."""
    above = inputs[:, : len(weights["first_above"])].clip(min=0)
    _, second = _layers(weights, inputs, above)
    direct = weights["direct"].T @ inputs.T + weights["direct_above"].T @ above.T
    return ((weights["last"].swapaxes(1, 2) @ second)[:, 0] + direct).T + weights["last_bias"]


def log_odds(weights: dict[str, Array], inputs: Array) -> Array:
    return (
        weights["networks"] * member_logits(weights, inputs).mean(1) + inputs @ weights["line"] + weights["intercept"]
    )


def _slopes(weights: dict[str, Floats], inputs: Floats) -> Floats:
    """The gradient of `log_odds` by the inputs."""
    first, second = _layers(weights, inputs, inputs.clip(min=0))
    back = (weights["second"] @ ((second > 0) * weights["last"])) * (first > 0)
    back = back.reshape(MEMBERS * HIDDEN, len(inputs)).T
    whole, above = (back @ weights[f"first{part}"].T + weights[f"direct{part}"].sum(axis=1) for part in ("", "_above"))
    return np.asarray(weights["networks"] / MEMBERS * (whole + above * (inputs > 0)) + weights["line"])


def _weights(model: Parameters, precision: type[np.floating]) -> dict[str, Floats]:
    return {name: array.astype(precision) for name, array in safetensors.numpy.load(model.weights).items()}


def _simplified(weights: dict[str, Floats], signed: Bools) -> dict[str, Floats]:
    """Weights that give the same log-odds in fewer steps, from inputs in which the `signed` ones come first.

    An input that is never negative is its own part above the middle, so it needs feeding only once.
    """
    simpler = dict(weights)
    for name in ("direct", "direct_above"):  # only the members' mean is used
        simpler[name] = weights[name].mean(axis=1, keepdims=True)
    for name in ("first", "direct"):
        whole, above = simpler[name], simpler[f"{name}_above"]
        simpler[name] = np.concatenate([whole[signed], (whole + above)[~signed]])
        simpler[f"{name}_above"] = above[signed]
    simpler["line"] = np.concatenate([weights["line"][signed], weights["line"][~signed]])
    return simpler


def _by_chunk(work: Callable[[Array], Floats], inputs: Floats | Ints) -> Floats:
    with one_thread_for_blas():
        return np.concatenate([work(chunk) for chunk in np.split(inputs, range(CHUNK, len(inputs), CHUNK))])


def score(model: Parameters, examples: Examples) -> Floats:
    """In float64, since in float32 high scores would all round to 1.

    The last digits of a matrix product depend on a row's place in it. They are dropped, so that equal rows stay tied.
    """
    signed = can_be_negative(model.encoding)
    weights, signed_first = _simplified(_weights(model, np.float64), signed), np.argsort(~signed, kind="stable")
    inputs = encode(examples.features, model.encoding)
    odds = _by_chunk(lambda chunk: log_odds(weights, chunk[:, signed_first].astype(np.float64)), inputs)
    return sigmoid(odds.round(6))


def attributions(model: Parameters, examples: Examples, wanted: Bools) -> pd.DataFrame:
    """For the `wanted` rows, each feature's share of the log-odds above those of the average of the peer group.

    These are integrated gradients (Sundararajan, Taly and Yan, 2017).
    """
    weights, inputs = _weights(model, np.float32), encode(examples.features, model.encoding)
    _, group = np.unique(examples.rows["peer_group"], return_inverse=True)
    averages = np.array([np.bincount(group, column) for column in inputs.T]) / np.bincount(group)
    averages = averages.T.astype(np.float32)

    def shares_of(rows: Ints) -> Floats:
        average = averages[group[rows]]
        gap = inputs[rows] - average
        return np.asarray(gap * np.mean([_slopes(weights, average + step * gap) for step in STEPS], axis=0))

    shares = _by_chunk(shares_of, np.flatnonzero(wanted))
    starts = np.cumsum([0, *(given.width for given in model.encoding[:-1])])
    return pd.DataFrame(np.add.reduceat(shares, starts, axis=1), columns=[given.feature for given in model.encoding])
