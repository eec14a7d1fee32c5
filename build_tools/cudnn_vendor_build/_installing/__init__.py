"""Put a wheel into an environment, and inspect the one that is there."""
