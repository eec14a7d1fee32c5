"""What a framework's build calls."""
