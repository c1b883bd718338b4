"""Each format finds its tables in a source, and joins them into a dataset."""
