"""The framework's own build code.

It hides the `build_tools` that cudnn-vendor installs.
"""
