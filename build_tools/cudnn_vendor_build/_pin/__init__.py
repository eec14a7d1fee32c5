"""The pin: its kinds, its lock, its files, and the patches applied to them."""
