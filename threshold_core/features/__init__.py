"""Tables and a date to one row per enrolment. Nothing dated on or after a row's own day reaches it."""
