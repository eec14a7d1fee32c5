from build_tools.native import BuildNative, extension
from setuptools import setup

from cudnn_vendor_build.hooks import setup_kwargs

setup(
    **setup_kwargs(
        packages=["tinynn"],
        install_requires=["packaging"],
        ext_modules=[extension()],
        cmdclass={"build_ext": BuildNative},
    )
)
