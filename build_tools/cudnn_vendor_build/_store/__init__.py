"""The local cache, the remote cache, and wheel files."""
