"""Read a framework's code for its uses of the frontend, and the gates around them."""
