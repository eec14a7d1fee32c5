"""List, download and install with the user's own pip or uv."""
