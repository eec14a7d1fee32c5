"""The wheel for a pin: cached, published, repacked or compiled."""
