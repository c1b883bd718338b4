"""The stored tables, arranged so that a question about any date is answered for all enrolments at once."""
