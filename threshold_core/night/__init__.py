"""The steps of a night, and of a load. Each reads from the store, calls the pure parts, and writes."""
