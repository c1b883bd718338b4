"""The sweep and the evidence around it."""
