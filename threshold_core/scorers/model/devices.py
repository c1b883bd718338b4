"""Trains where the `device` setting says."""

import logging
from collections.abc import Callable

import torch
from torch.backends import python_native

from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.night import Device

log = logging.getLogger(__name__)


def run_on[T](wanted: Device, work: Callable[[str], T]) -> tuple[str, T]:
    """Returns the device that did the work too."""
    if wanted == "cuda" or (wanted == "auto" and torch.cuda.device_count()):
        try:
            torch.cuda.init()
            # Triton compiles its kernels as they are needed, which takes seconds and a C compiler.
            with python_native.triton.disabled():  # type: ignore[attr-defined]
                return "cuda", work("cuda")
        except Exception as error:  # torch has no one class for an old driver, or a card that is busy or full
            why = str(error).strip().partition("\n")[0].rstrip(".")
            if wanted == "cuda":
                raise ThresholdError(f'CUDA cannot be used: {why}. To do without it, set device = "auto".') from None
            log.warning("CUDA cannot be used, so training runs on the CPU: %s.", why)
    return "cpu", work("cpu")
