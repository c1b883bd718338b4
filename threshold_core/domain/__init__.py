"""The types that every other part speaks in. Only the modules that hold frames import NumPy or pandas."""
