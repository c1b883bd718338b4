"""Who is scored on a date, what at risk means, and from when that is known."""
