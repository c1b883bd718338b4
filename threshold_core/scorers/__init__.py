"""Examples to scores and reasons."""
