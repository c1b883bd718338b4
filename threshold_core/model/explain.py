"""How much each feature raised a score."""

import numpy as np
import pandas as pd
import torch

from threshold_core.model.classifier import CHUNK, Model, log_odds, weights_of
from threshold_core.model.encoding import encode, widths
from threshold_core.tables import Bools, Examples

STEPS = (0.25, 0.75)


def attributions(model: Model, examples: Examples, wanted: Bools) -> pd.DataFrame:
    """For the `wanted` rows, each feature's share of the log-odds above those of the average of all the examples.

    These are integrated gradients (Sundararajan, Taly and Yan, 2017), taken at two points of the path.
    """
    weights = {name: tensor.float() for name, tensor in weights_of(model).items()}
    inputs = torch.from_numpy(encode(examples.features, model.encoding))
    average = inputs.mean(dim=0)
    shares = []
    for gap in (inputs[torch.tensor(wanted)] - average).split(CHUNK):
        path = torch.cat([average + step * gap for step in STEPS]).requires_grad_()
        (slopes,) = torch.autograd.grad(log_odds(weights, path).sum(), path)
        shares.append(slopes.view(len(STEPS), *gap.shape).mean(dim=0) * gap)
    starts = np.cumsum([0, *widths(model.encoding)[:-1]])
    by_feature = np.add.reduceat(torch.cat(shares).numpy(), starts, axis=1)
    return pd.DataFrame(by_feature, columns=[given["feature"] for given in model.encoding])
