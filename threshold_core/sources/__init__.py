"""Files to checked tables: one reading path, and one reader per format."""
