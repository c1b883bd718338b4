"""From scores, a decision and what went before, to what opens, stays and closes."""
