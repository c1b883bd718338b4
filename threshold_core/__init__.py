"""Threshold: nightly risk scores for learners, flagged at a threshold that a named person chose."""

from threshold_core.domain.errors import BadInput, CheckFailed, Refused, ThresholdError, Unavailable
from threshold_core.python.interface import Threshold

__all__ = ["BadInput", "CheckFailed", "Refused", "Threshold", "ThresholdError", "Unavailable"]
