import os
import subprocess
import sys
from pathlib import Path

import setuptools
from setuptools.command.build_ext import build_ext

FORWARDED = {
    "CUDA_PATH": "CUDAToolkit_ROOT",
    "CUDNN_PATH": "CUDNN_PATH",
    "FETCHCONTENT_SOURCE_DIR_DLPACK": "FETCHCONTENT_SOURCE_DIR_DLPACK",
}


class ThroughCMake(build_ext):
    def build_extension(self, ext):
        values = {
            to: os.environ[name] for name, to in FORWARDED.items() if name in os.environ
        }
        values["Python_EXECUTABLE"] = sys.executable
        values["CMAKE_BUILD_TYPE"] = (
            "Debug" if int(os.environ.get("DEBUG", "0")) else "Release"
        )
        target = Path(self.get_ext_fullpath(ext.name)).resolve()
        values["CMAKE_LIBRARY_OUTPUT_DIRECTORY"] = target.parent
        options = [f"-D{name}={value}" for name, value in values.items()]
        subprocess.check_call(["cmake", "-S", ".", "-B", self.build_temp, *options])
        subprocess.check_call(["cmake", "--build", self.build_temp])


setuptools.setup(
    ext_modules=[setuptools.Extension("cudnn._compiled_module", [])],
    cmdclass={"build_ext": ThroughCMake},
)
