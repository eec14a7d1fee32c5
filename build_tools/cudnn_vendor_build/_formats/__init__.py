"""File formats: our records, wheels and diffs."""
