"""Real wheels, downloaded once and kept between runs. After that, no test uses the network."""

import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from filelock import FileLock
from packaging.version import Version
from platformdirs import user_cache_path

STORE = user_cache_path("cudnn-vendor-tests") / sys.implementation.cache_tag
LINKS = STORE / "links"
OBJECTS = STORE / "objects"
BACKEND = "nvidia-cudnn-cu13==9.24.0.43"
CUBLAS = "nvidia-cublas==13.1.2.11"
CUDA_12 = ("nvidia-cudnn-cu12==9.10.2.21", "nvidia-cublas-cu12==12.8.4.1")


def need(condition, what):
    """Skip for want of something; with CUDNN_TESTS_STRICT=1, fail."""
    if not condition:
        if os.environ.get("CUDNN_TESTS_STRICT"):
            pytest.fail(f"needs {what}")
        pytest.skip(f"needs {what}")


def once(folder, fill):
    """Fill a folder unless that has been done, by this process or another."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    done = folder.with_name(folder.name + ".done")
    with FileLock(f"{folder}.lock"):
        if not (done.exists() and folder.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            done.touch()
    return folder


# Taken before any test changes them, so that downloads use this machine's own pip settings.
_ENVIRONMENT = dict(os.environ)


def pip(*arguments):
    command = [sys.executable, "-m", "pip", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=_ENVIRONMENT)
    need(done.returncode == 0, f"a package index: {done.stderr[-500:]}")


def wheel(requirement):
    """Download one wheel, and put it where the tests' offline pip looks."""

    def fill(folder):
        pip("download", "--no-deps", "--only-binary=:all:", "-d", folder, requirement)

    path = next(once(STORE / "wheels" / requirement, fill).glob("*.whl"))
    LINKS.mkdir(exist_ok=True)
    with FileLock(STORE / "links.lock"):
        if not (LINKS / path.name).exists():
            os.link(path, LINKS / path.name)
    return path


def wheels_with_requirements(*requirements):
    """Return a folder with some wheels, and with all that they require."""

    def fill(folder):
        pip("wheel", "-w", folder, *requirements)

    name = hashlib.sha256(" ".join(requirements).encode()).hexdigest()[:16]
    return once(STORE / "sets" / name, fill)


def unpacked(requirement) -> Path:
    def fill(folder):
        with zipfile.ZipFile(wheel(requirement)) as archive:
            archive.extractall(folder)

    return once(STORE / "unpacked" / requirement, fill)


def lay_out(folder, *requirements):
    """Put wheels' files in a folder. cuDNN finds cuBLAS by a relative path, so no symlinks."""
    for source in map(unpacked, requirements):
        linkable = source.stat().st_dev == folder.stat().st_dev
        # Old wheels each have this file.
        (folder / "nvidia/__init__.py").unlink(missing_ok=True)
        copy = os.link if linkable else shutil.copy
        shutil.copytree(source, folder, dirs_exist_ok=True, copy_function=copy)
    return folder


def backend(requirement=BACKEND):
    """A site-packages with a backend that works."""
    return once(
        STORE / "backends" / requirement, lambda at: lay_out(at, requirement, CUBLAS)
    )


def frontend_wheel(version):
    if sys.version_info >= (3, 14) and Version(version) < Version("1.18"):
        pytest.skip(f"{version} has no wheel for this Python")
    return wheel(f"nvidia-cudnn-frontend=={version}")


def frontend(version):
    frontend_wheel(version)
    return unpacked(f"nvidia-cudnn-frontend=={version}")


def header_wheels():
    for requirement in (
        "nvidia-cudnn-jit-cu13==9.21.1.3",
        "nvidia-cudnn-jit-cu13==9.27.0.42",
        "nvidia-cuda-runtime==13.0.96",
        "nvidia-cuda-crt==13.0.88",
        "nvidia-cuda-cccl==13.0.85",
        "nvidia-cuda-nvrtc==13.0.88",
        "apache-tvm-ffi==0.1.16",
    ):
        wheel(requirement)


def build_wheels():
    """What a private build environment for the miniature needs."""
    for requirement in (
        *("setuptools", "wheel", "packaging", "cmake", "ninja==1.11.1.1"),
        *("pybind11==2.13.6", "pybind11-global==2.13.6"),
    ):
        wheel(requirement)
