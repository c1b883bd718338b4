"""Trains the classifier: five networks and five logistic regressions, blended and calibrated out of fold.

Learners fall into five folds, and each member leaves one out. Its predictions for that fold settle the blend and the
calibration, so no rows are set aside for either. On a few hundred rows the blend leans on the regressions.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from threshold_core.domain.arrays import Floats
from threshold_core.domain.errors import CheckFailed
from threshold_core.domain.examples import Examples
from threshold_core.domain.model import Input, Parameters
from threshold_core.domain.night import Device
from threshold_core.progress import in_parallel, one_thread_for_blas
from threshold_core.scorers.model import contact, devices, network, regression
from threshold_core.scorers.model.classifier import CHUNK, MEMBERS, member_logits
from threshold_core.scorers.model.encoding import encode, learn_encoding
from threshold_core.scorers.model.network import Weights

REGRESSION_ROWS = 5_000
REGRESSION_PENALTY = 5.0
LEAST_SLOPE = 0.05
ENCODED_AT_ONCE = 30_000


@dataclass(frozen=True)
class Trained:
    model: Parameters
    device: str
    out_of_fold: Floats = field(compare=False)  # each row's log-odds, from the members that it did not teach


def _regression(inputs: Tensor, labels: Tensor, penalty: float) -> Tensor:
    """Ridge logistic regression. The last weight is the intercept."""
    # One middling row of each outcome, so that a sample in which one is rare still has both.
    rows = np.concatenate([inputs.double().numpy(), np.zeros((2, inputs.shape[1]))])
    outcomes = np.append(labels.numpy(), [0, 1])
    return torch.from_numpy(regression.fit(rows, outcomes, penalty))


def _encoded(features: pd.DataFrame, encoding: list[Input]) -> Tensor:
    """With each row in one piece, as batches want it."""
    inputs = np.empty((len(features), sum(given.width for given in encoding)), np.float32)

    def fill(start: int) -> None:
        rows = slice(start, start + ENCODED_AT_ONCE)
        inputs[rows] = encode(features.iloc[rows], encoding)

    list(in_parallel(fill, range(0, len(features), ENCODED_AT_ONCE), None))
    return torch.from_numpy(inputs)


def _networks(inputs: Tensor, labels: Tensor, fold: Tensor, seed: int, device: str) -> tuple[Weights, Tensor]:
    """The trained members, and each row's logit from the member that did not see it."""
    inputs, labels, fold = inputs.to(device), labels.to(device), fold.to(device)
    weights = network.fit(inputs, labels, (fold != torch.arange(MEMBERS, device=device)).float(), seed)
    unseen = torch.cat([member_logits(weights, chunk) for chunk in inputs.split(CHUNK)]).gather(1, fold)
    return {name: tensor.cpu() for name, tensor in weights.items()}, unseen[:, 0].cpu()


def _blend_share(by_lines: Tensor, by_networks: Tensor, labels: Tensor) -> float:
    """How much of the blend the networks should be."""
    shares = [tenths / 10 for tenths in range(11)]
    losses = [float(binary_cross_entropy_with_logits(by_lines.lerp(by_networks, share), labels)) for share in shares]
    return shares[losses.index(min(losses))]


def calibration(log_odds: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """The slope and intercept that make log-odds mean what they say (Platt, 1999)."""
    slope, intercept = _regression(log_odds[:, None], labels, 1.0)
    if slope < LEAST_SLOPE:  # nothing was learnt: scores stay near the share at risk, and are never turned upside down
        return torch.tensor(LEAST_SLOPE).double(), labels.double().mean().logit() - LEAST_SLOPE * log_odds.mean()
    return slope, intercept


def train(examples: Examples, seed: int, device: Device = "auto") -> Trained:
    """The CPU's part is on one thread, so that the weights do not depend on the number of cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with one_thread_for_blas():
            return _train(examples, seed, device)
    finally:
        torch.set_num_threads(threads)


def _train(examples: Examples, seed: int, wanted: Device) -> Trained:
    encoding = learn_encoding(examples)
    if not encoding:
        raise CheckFailed("No column that feeds the model differs between learners. Name some with --feature.")
    inputs = _encoded(examples.features, encoding)
    labels = torch.tensor(examples.rows["label"].to_numpy(np.float32))
    fold = torch.tensor((examples.rows["learner_hash"].to_numpy() * 2**20).astype(np.int64) % MEMBERS)[:, None]

    device, (weights, by_networks) = devices.run_on(wanted, partial(_networks, inputs, labels, fold, seed))

    sample = torch.arange(0, len(inputs), 1 + len(inputs) // REGRESSION_ROWS)
    taught = (sample[fold[sample, 0] != member] for member in range(MEMBERS))
    lines = torch.stack([_regression(inputs[rows], labels[rows], REGRESSION_PENALTY) for rows in taught], dim=1).float()
    by_lines = torch.addmm(lines[-1], inputs, lines[:-1]).gather(1, fold)[:, 0]

    share = _blend_share(by_lines, by_networks, labels)
    blend = by_lines.lerp(by_networks, share).double()
    slope, intercept = calibration(blend, labels)
    intercept += contact.lift(examples.rows, (slope * blend + intercept).numpy())
    line = slope * (1 - share) * lines.double().mean(dim=1)
    weights |= {"networks": slope * share, "line": line[:-1].clone(), "intercept": intercept + line[-1]}
    return Trained(Parameters(encoding, safetensors.torch.save(weights)), device, blend.numpy())
