"""Threshold: nightly risk scores for learners, flagged at a threshold that a named person chose."""
