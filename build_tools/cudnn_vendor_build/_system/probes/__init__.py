"""Scripts that run in the target interpreter.

They need only its standard library, or the shim.
"""
