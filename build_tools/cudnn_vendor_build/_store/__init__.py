"""The local cache, the remote cache, downloads and wheel files."""
