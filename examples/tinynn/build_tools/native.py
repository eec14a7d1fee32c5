"""How tinynn compiles its extension. Nothing here knows about the cuDNN frontend."""

from pybind11.setup_helpers import Pybind11Extension
from setuptools.command.build_ext import build_ext


def extension() -> Pybind11Extension:
    return Pybind11Extension("tinynn._native", ["csrc/native.cpp"], cxx_std=17)


class BuildNative(build_ext):
    def build_extension(self, ext: Pybind11Extension) -> None:
        ext.define_macros.append(
            ("TINYNN_VERSION", f'"{self.distribution.get_version()}"')
        )
        super().build_extension(ext)
