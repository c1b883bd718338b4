"""Files and databases to checked tables: `read/` gives cells, `parse/` typed columns, and `formats/` the tables."""
