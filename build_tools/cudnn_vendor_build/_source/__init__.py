"""The pin: the checkout, git, the lock and the patches."""
