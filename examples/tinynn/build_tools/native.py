"""How tinynn compiles its extension. Nothing here knows about the cuDNN frontend."""

from pybind11.setup_helpers import Pybind11Extension
from setuptools.command.build_ext import build_ext


def extension() -> Pybind11Extension:
    """Return the one extension module."""
    return Pybind11Extension("tinynn._native", ["csrc/native.cpp"], cxx_std=17)


class BuildNative(build_ext):
    """A `build_ext` that tells the C++ which version of tinynn it is in."""

    def build_extension(self, ext: Pybind11Extension) -> None:
        """Compile one extension, with TINYNN_VERSION defined."""
        version = self.distribution.get_version()
        ext.define_macros.append(("TINYNN_VERSION", f'"{version}"'))
        super().build_extension(ext)
