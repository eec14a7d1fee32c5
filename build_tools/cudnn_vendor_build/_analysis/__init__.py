"""The frontend's API, and a framework's uses of it."""
