"""The patch queue: its edit folders, and rebasing it."""
