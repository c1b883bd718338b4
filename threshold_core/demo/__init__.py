"""A first run on simulated learners."""
