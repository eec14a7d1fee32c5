"""Processes, files, interpreters, errors and progress."""
