"""Published wheels, listed and downloaded by the user's own installer."""
