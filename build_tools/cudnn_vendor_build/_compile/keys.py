"""A build is known by its content. The key holds no path of ours or time, and needs no compiler."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, NamedTuple

from .._source.pinned import Source
from .._system import disk
from .._system.interpreter import Interpreter

RECIPE = 1  # raise it whenever the same inputs would give another module

_COMPILER_SETTINGS = ("CC", "CXX", "CXXFLAGS", "LDFLAGS")


class Key(NamedTuple):
    whole: str
    native: str  # unchanged by an edit to Python files alone
    inputs: dict[str, str]  # what `native` is the digest of


def compute(source: Source, python: Interpreter, profile: str) -> Key:
    build = {
        "Python ABI": python.suffix,
        "architecture": python.machine,
        "profile": profile,
        "build recipe": str(RECIPE),
    }
    for name in _COMPILER_SETTINGS:
        if value := os.environ.get(name, "").strip():
            build[name] = disk.digest_of(value)
    if (toolchain := Path(os.environ.get("CMAKE_TOOLCHAIN_FILE", ""))).is_file():
        build["CMAKE_TOOLCHAIN_FILE"] = disk.sha256(toolchain)
    inputs = {"native source": source.patched_native or source.version, **build}
    return Key(
        disk.digest_of([source.local_version, source.digest, build]),
        disk.digest_of(inputs),
        inputs,
    )


def incompatibility(module: dict[str, Any], python: Interpreter, cudnn_headers: str) -> str | None:
    """Why a module with the right key must not be used here, if it must not."""
    if module["origin"] == "published":
        return None  # pip chose it for this machine, by its tags
    glibc = os.confstr("CS_GNU_LIBC_VERSION") if "gnu" in python.suffix else None
    needs_glibc, needs_libstdcxx = module.get("glibc"), module.get("libstdcxx")
    if glibc and needs_glibc and _minor(needs_glibc, 1) > _minor(glibc, 1):
        return f"it needs glibc {needs_glibc}, and this machine has {glibc}"
    if python.libstdcxx and needs_libstdcxx and _minor(needs_libstdcxx, 2) > python.libstdcxx:
        return f"it needs GLIBCXX_{needs_libstdcxx}, and this machine has 3.4.{python.libstdcxx}"
    if module.get("cudnn") != cudnn_headers:
        return f"it was built with cuDNN {module.get('cudnn')} headers, not {cudnn_headers}"
    return None


def _minor(version: object, position: int) -> int:
    parts = str(version).split(".")
    return int(parts[position]) if parts[position:] and parts[position].isdecimal() else 0
