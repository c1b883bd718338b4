"""Bytes to cells: any file or query becomes a table of text."""
