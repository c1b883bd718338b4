"""Trains, calibrates and runs the classifier. The only importer of torch; it knows no database."""
