"""Change the patch queue: edit a patch, add one, and rebase them."""
