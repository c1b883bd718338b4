"""Enrolments and dates to examples. Nothing dated on or after an example's own date reaches it."""
