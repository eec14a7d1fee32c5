"""The frontend's API, and what differs between two frontends."""
