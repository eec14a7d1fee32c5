"""A release: a wheelhouse that is assembled from the pin, and verified."""
