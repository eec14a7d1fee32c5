"""Build and install the pinned cuDNN frontend.

Run `python -m build_tools.cudnn_frontend --help`. This file forwards to cudnn-vendor.
In a framework's own `build_tools`, it acts on that framework.
"""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path

PACKAGE_NAME = "nvidia-cudnn-frontend"

_HERE = Path(__file__).resolve().parent
# cudnn-vendor ships this file too, and that copy acts on the working folder.
_SHIPPED = any(
    (folder / "cudnn_vendor_build").is_dir() for folder in (_HERE, _HERE.parent)
)
_ROOT = None if _SHIPPED else _HERE.parent


def cudnn_frontend_root(repo_root: Path | None = None) -> Path:
    """The folder of the frontend's checkout."""
    from cudnn_vendor import Frontend

    return Frontend(repo_root or _ROOT).vendored_python_path().parent


def cudnn_frontend_version(repo_root: Path | None = None) -> str:
    """The pinned version."""
    from cudnn_vendor_build import pinned_version

    return pinned_version(repo_root or _ROOT)


def installed_cudnn_frontend_version() -> str | None:
    """The installed version, without its local part, or None if there is none."""
    from importlib.metadata import distributions

    return next(
        (each.version.partition("+")[0] for each in distributions(name=PACKAGE_NAME)),
        None,
    )


def install_from_submodule(
    repo_root: Path | None = None,
    *,
    force: bool = False,
    no_build_isolation: bool = True,
) -> None:
    """Install the pinned frontend, without its dependencies."""
    from cudnn_vendor_build import install

    isolation = False if no_build_isolation else None
    install(
        root=repo_root or _ROOT, force=force, no_deps=True, build_isolation=isolation
    )


def build_wheel(
    wheel_dir: Path, repo_root: Path | None = None, *, no_build_isolation: bool = True
) -> Path:
    """Put the pinned frontend's wheel in a folder, and return its path."""
    from cudnn_vendor_build import build_wheel as build

    isolation = False if no_build_isolation else None
    return build(wheel_dir, root=repo_root or _ROOT, build_isolation=isolation)


if __name__ == "__main__":
    import runpy

    if importlib.util.find_spec("cudnn_vendor_build") is None:
        print(
            "error: cudnn-vendor is not installed for this Python. "
            "Install it from its checkout:\n"
            f"  {sys.executable} -m pip install PATH/TO/cudnn-vendor",
            file=sys.stderr,
        )
        sys.exit(4)
    if _ROOT:
        os.environ.setdefault("CUDNN_VENDOR_ROOT", str(_ROOT))
    runpy.run_module("cudnn_vendor_build", run_name="__main__")
