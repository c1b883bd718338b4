"""The commands as methods, for notebooks and scripts."""
