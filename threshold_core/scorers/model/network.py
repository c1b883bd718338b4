"""Trains several small networks side by side, as one batch."""

import math

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.optim.adamw import adamw  # the optimiser classes import torch's compiler, which takes seconds

from threshold_core.progress import track
from threshold_core.scorers.model.classifier import HIDDEN, MEMBERS, member_logits

type Weights = dict[str, Tensor]

SMALL = 10_000  # rows
FULL_DECAY = 500_000  # rows shown. Past it the decay is weaker, or a long training would wear weak signs away


def _initial(inputs: int, generator: torch.Generator) -> Weights:
    def uniform(fan_in: int, *shape: int) -> Tensor:
        return (2 * torch.rand(*shape, generator=generator) - 1) / math.sqrt(fan_in)

    return {
        "first": uniform(2 * inputs, inputs, MEMBERS * HIDDEN),
        "first_above": uniform(2 * inputs, inputs, MEMBERS * HIDDEN),
        "first_bias": uniform(2 * inputs, MEMBERS * HIDDEN),
        "second": uniform(HIDDEN, MEMBERS, HIDDEN, HIDDEN),
        "second_bias": uniform(HIDDEN, MEMBERS, 1, HIDDEN),
        "last": uniform(HIDDEN, MEMBERS, HIDDEN, 1),
        "last_bias": torch.zeros(MEMBERS),
        "direct": torch.zeros(inputs, MEMBERS),
        "direct_above": torch.zeros(inputs, MEMBERS),
    }


def _plan(rows: int, device: torch.device) -> tuple[int, int, float, float]:
    """Steps, batch size, peak learning rate and weight decay."""
    if rows <= SMALL:
        return max(60, 20 * rows // 256), 256, 0.01, 2.0
    shown = max(20 * SMALL, 3 * rows)
    batch = max(512, shown // 400) if device.type == "cuda" else 512  # a GPU's time goes by steps, not by rows
    return shown // batch, batch, 0.004 * math.sqrt(batch / 512), min(1, FULL_DECAY / shown) ** 2


def fit(inputs: Tensor, labels: Tensor, teaches: Tensor, seed: int) -> Weights:
    """Train on the device of `inputs`, without ever waiting for it. `teaches` is 1 where a row may teach a member."""
    device = inputs.device
    steps, batch, rate, decay = _plan(len(inputs), device)
    generator = torch.Generator().manual_seed(seed)
    weights = {name: start.to(device).requires_grad_() for name, start in _initial(inputs.shape[1], generator).items()}
    tensors = list(weights.values())
    means, squares = ([torch.zeros_like(tensor) for tensor in tensors] for _ in range(2))
    counters = [torch.zeros((), device=device) for _ in tensors]
    epochs = math.ceil(steps * batch / len(inputs))
    order = torch.cat([torch.randperm(len(inputs), generator=generator) for _ in range(epochs)]).to(device)
    for step in track(range(steps), "Training"):
        rows = order[step * batch : (step + 1) * batch]
        wanted = labels[rows, None].expand(-1, MEMBERS)
        loss = binary_cross_entropy_with_logits(
            member_logits(weights, inputs.index_select(0, rows)), wanted, teaches[rows]
        )
        gradients = [each.contiguous() for each in torch.autograd.grad(loss, tensors)]  # as the fused step assumes
        done = (step + 0.5) / steps
        with torch.no_grad():
            adamw(
                tensors, gradients, means, squares, [], counters,
                lr=rate * min(done / 0.1, (1 - done) / 0.9), weight_decay=decay, beta1=0.9, beta2=0.99, eps=1e-8,
                fused=True, amsgrad=False, maximize=False,
            )  # fmt: skip
    return {name: tensor.detach() for name, tensor in weights.items()}
