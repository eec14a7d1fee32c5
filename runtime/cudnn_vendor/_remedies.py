"""Word the commands that an error tells its reader to run."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from ._checkouts import UV_PROJECT
from ._comparison import patches_only_in
from ._copies import Copy
from ._libraries import glob_sys_path
from ._pins import Pin
from ._records import DISTRIBUTION


def pip_remedy(requirement: str, *, reinstall: bool = False) -> str:
    """Say how to install a requirement, with uv if uv made this environment."""
    environment = Path(sys.prefix)
    project = environment.parent
    settings = environment / "pyvenv.cfg"
    on_uv = settings.is_file() and b"\nuv = " in settings.read_bytes()
    command = "uv pip install" if on_uv else "pip install"
    if reinstall:
        command += " --force-reinstall --no-deps"
    elif on_uv and environment.name == ".venv" and (project / "uv.lock").is_file():
        # `uv sync` would remove a package that is not in that lock.
        command = f"uv add --project {shlex.quote(str(project))}"
    return f"Run `{command} '{requirement}'`."


def backend_remedy() -> str:
    """Say how to install cuDNN, or how to repair the wheel of it that is installed."""
    if installed := glob_sys_path("nvidia_cudnn_*cu1?-*.dist-info"):
        name, _, version = installed[0].stem.partition("-")
        return pip_remedy(f"{name.replace('_', '-')}=={version}", reinstall=True)
    return pip_remedy("nvidia-cudnn-cu13") + " For CUDA 12, it is nvidia-cudnn-cu12."


def frontend_remedy(pin: Pin, faulty: Copy | None = None) -> str:
    """Say how to install the pinned frontend, perhaps in place of a faulty copy."""
    remedy = _project_remedy(pin, faulty) or _user_remedy(pin, faulty)
    lost = patches_only_in(faulty.build, pin.build) if faulty else ""
    if faulty and lost and not faulty.editable:
        remedy += f" That loses the installed build's patches: {lost}."
    return remedy


def _user_remedy(pin: Pin, faulty: Copy | None) -> str:
    """Return the remedy for someone who has installed the framework."""
    requirement = pin.requirement or DISTRIBUTION
    if faulty and not pin.requirement:
        requirement += f"=={faulty.build.version}"
    if "+" in requirement:  # a local version
        return (
            f"Install {requirement}. "
            "It is not on PyPI: the framework's authors ship that wheel."
        )
    return pip_remedy(requirement, reinstall=faulty is not None)


def _project_remedy(pin: Pin, faulty: Copy | None) -> str | None:
    """Return the remedy for the framework's developers, if pip is not enough."""
    if not pin.root or not pin.build:
        return None
    on_uv = (pin.root / UV_PROJECT).is_dir()
    flags = []
    if faulty and faulty.editable:
        flags.append("--editable")
    elif pin.checkout and not pin.has_source and not on_uv:
        flags.append("--prebuilt" if pin.build.release else "--init")
    if faulty and faulty.origin in ("private", "in-place"):
        flags.append("--private")
    if on_uv and not flags:
        return f"Run `uv sync --reinstall-package {DISTRIBUTION}` in {pin.root}."

    arguments = ["install", *flags, "--python", sys.executable]
    search_path = os.pathsep.join([f"{sys.prefix}/bin", *os.get_exec_path()])
    if tool := shutil.which("cudnn-vendor", path=search_path):
        return f"Run `{shlex.join([tool, *arguments])}` in {pin.root}."
    if flags or pin.build.patches or not pin.build.release:
        command = shlex.join(["cudnn-vendor", *arguments])
        return f"Install cudnn-vendor, and run `{command}` in {pin.root}."
    return None
