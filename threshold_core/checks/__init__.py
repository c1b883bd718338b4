"""What stops a night or holds a course. No database."""
