"""The toolchain, staging, and the build of the compiled module."""
