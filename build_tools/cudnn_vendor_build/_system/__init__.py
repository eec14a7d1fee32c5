"""Processes, files, git, interpreters, errors and progress."""
