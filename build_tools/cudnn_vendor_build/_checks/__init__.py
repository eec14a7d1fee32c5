"""What `check` and `doctor` look at. Nothing here changes anything."""
