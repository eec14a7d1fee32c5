"""What a framework's build takes from the pin: headers, and files for its sdist."""
