"""`bisect`: find the candidate at which the result of a command changes."""
