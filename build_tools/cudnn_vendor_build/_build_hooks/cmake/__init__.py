"""The folder that the `cmake.prefix` entry point gives to scikit-build-core."""
