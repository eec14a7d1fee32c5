"""Wheel files, read and written."""
