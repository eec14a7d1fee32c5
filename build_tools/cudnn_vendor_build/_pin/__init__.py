"""The pin: its kinds, its lock, its patches and its files."""
