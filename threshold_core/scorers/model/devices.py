"""Trains where the `device` setting says."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.night import Device

T = TypeVar("T")
log = logging.getLogger(__name__)


@contextmanager
def _repeatably() -> Iterator[None]:
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # which cuBLAS needs for it, before it starts
    mode = torch.get_deterministic_debug_mode()
    torch.set_deterministic_debug_mode("error")
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(mode)


def run_on(wanted: Device, work: Callable[[str], T]) -> tuple[str, T]:
    """Returns the device that did the work too."""
    if wanted == "cuda" or (wanted == "auto" and torch.backends.cuda.is_built()):
        try:
            torch.cuda.init()
            with _repeatably():
                return "cuda", work("cuda")
        except Exception as error:  # torch has no one class for no driver, an old one, or a card that is busy or full
            why = str(error).strip().partition("\n")[0].rstrip(".")
            if wanted == "cuda":
                raise ThresholdError(f'CUDA cannot be used: {why}. To do without it, set device = "auto".') from None
            log.warning("CUDA cannot be used, so training runs on the CPU: %s.", why)
    return "cpu", work("cpu")
