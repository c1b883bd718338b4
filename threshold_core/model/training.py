"""Trains the classifier: five networks and five logistic regressions, blended and calibrated out of fold.

Learners fall into five folds, and each member leaves one out. Its predictions for that fold settle the blend and the
calibration, so no rows are set aside for either. On a few hundred rows the blend leans on the regressions.
"""

import logging
from dataclasses import dataclass, field

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from threshold_core.errors import CheckFailed
from threshold_core.model import network
from threshold_core.model.classifier import MEMBERS, Model, member_logits
from threshold_core.model.encoding import encode, learn_encoding
from threshold_core.model.network import Weights
from threshold_core.tables import Examples, Floats

REGRESSION_ROWS = 5_000
REGRESSION_PENALTY = 5.0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    model: Model
    device: str
    out_of_fold: Floats = field(compare=False)  # each row's log-odds, from the members that it did not teach


def _regression(inputs: Tensor, labels: Tensor, penalty: float) -> Tensor:
    """Ridge logistic regression by Newton's method. The last weight is the intercept."""
    inputs = pad(inputs.double(), (0, 1), value=1)
    penalties = pad(torch.full((inputs.shape[1] - 1,), penalty), (0, 1), value=0.01).double()
    weights = torch.zeros_like(penalties)
    for _ in range(25):
        chance = torch.sigmoid(inputs @ weights)
        curvature = (inputs.T * (chance * (1 - chance))) @ inputs + penalties.diag()
        step = torch.linalg.solve(curvature, inputs.T @ (chance - labels) + penalties * weights)
        weights -= step
        if step.abs().max() < 1e-3:
            break
    return weights


def _networks(inputs: Tensor, labels: Tensor, fold: Tensor, seed: int, device: str) -> tuple[Weights, Tensor]:
    """The trained members, and each row's logit from the member that did not see it."""
    inputs, labels, fold = inputs.to(device), labels.to(device), fold.to(device)
    weights = network.fit(inputs, labels, (fold != torch.arange(MEMBERS, device=device)).float(), seed)
    unseen = torch.cat([member_logits(weights, chunk) for chunk in inputs.split(8_192)]).gather(1, fold)
    return {name: tensor.cpu() for name, tensor in weights.items()}, unseen[:, 0].cpu()


def train(examples: Examples, seed: int, device: str | None = None) -> Trained:
    """On CUDA if there is one."""
    torch.set_num_threads(1)  # so that the weights do not depend on the number of cores
    encoding = learn_encoding(examples.features)
    if not encoding:
        raise CheckFailed("No column that feeds the model differs between learners. Name some with --feature.")
    inputs = torch.from_numpy(encode(examples.features, encoding)).contiguous()
    labels = torch.tensor(examples.rows["label"].to_numpy(np.float32))
    fold = torch.tensor((examples.rows["lot"].to_numpy() * 2**20).astype(np.int64) % MEMBERS)[:, None]

    device = device or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        weights, by_networks = _networks(inputs, labels, fold, seed, device)
    except torch.OutOfMemoryError:
        log.warning("The GPU is out of memory, so training goes on with the CPU.")
        device = "cpu"
        weights, by_networks = _networks(inputs, labels, fold, seed, device)

    sample = torch.arange(0, len(inputs), 1 + len(inputs) // REGRESSION_ROWS)
    taught = (sample[fold[sample, 0] != member] for member in range(MEMBERS))
    lines = torch.stack([_regression(inputs[rows], labels[rows], REGRESSION_PENALTY) for rows in taught], dim=1).float()
    by_lines = torch.addmm(lines[-1], inputs, lines[:-1]).gather(1, fold)[:, 0]

    share = min(
        (tenths / 10 for tenths in range(11)),
        key=lambda share: float(binary_cross_entropy_with_logits(by_lines.lerp(by_networks, share), labels)),
    )
    blend = by_lines.lerp(by_networks, share).double()
    slope, intercept = _regression(blend[:, None], labels, 1.0)
    if slope < 0.05:  # nothing was learnt: scores stay near the share at risk, and are never turned upside down
        slope, intercept = torch.tensor(0.05).double(), labels.double().mean().logit() - 0.05 * blend.mean()
    line = slope * (1 - share) * lines.double().mean(dim=1)
    weights |= {"networks": slope * share, "line": line[:-1].clone(), "intercept": intercept + line[-1]}
    return Trained(Model(encoding, safetensors.torch.save(weights)), device, blend.numpy())
