"""Give a wheel that we compiled a manylinux tag, with auditwheel."""

import importlib.util
import shutil
import sys
from pathlib import Path

from .._cache.cache import Cache
from .._compiling import build_environment
from .._formats import wheel_writer
from .._system import interpreter, process, report
from .._system.errors import BuildError, ToolchainError

# CUDA's libraries are the user's own, and are never bundled.
_REPAIR = ("-m", "auditwheel", "repair", "--exclude=libcu*", "--exclude=libnv*")


def check_tools() -> None:
    """Raise ToolchainError unless auditwheel and patchelf are installed."""
    has_auditwheel = importlib.util.find_spec("auditwheel")
    has_patchelf = shutil.which("patchelf", path=_search_path())
    if not has_auditwheel or not has_patchelf:
        raise ToolchainError(
            "a release needs auditwheel and patchelf",
            f"Run `{sys.executable} -m pip install 'auditwheel>=6.4' patchelf`.",
        )


def copy_tagged(cache: Cache, wheel: Path, folder: Path) -> None:
    """Copy a wheel into a folder, and tag it on the way if it needs that."""
    # NVIDIA has tagged the published module.
    if "manylinux" in wheel.name:
        shutil.copyfile(wheel, folder / wheel.name)
        return
    check_tools()
    with cache.scratch() as scratch, report.step(f"Tagging {wheel.name}"):
        tagged = _run_auditwheel(wheel, scratch)
        shutil.copyfile(tagged, folder / tagged.name)


def _run_auditwheel(wheel: Path, scratch: Path) -> Path:
    output = scratch / "out"
    env = process.environment(
        PATH=_search_path(), SOURCE_DATE_EPOCH=wheel_writer.EPOCH, TMPDIR=str(scratch)
    )
    command = [sys.executable, *_REPAIR, f"--wheel-dir={output}", str(wheel)]
    result = process.run(command, env=env)
    if result.code:
        raise BuildError(
            f"auditwheel could not tag {wheel.name}:{result.tail(4)}",
            "Upgrade auditwheel, or build in a manylinux image.",
        )
    return next(output.glob("*.whl"))


def _search_path() -> str:
    """Return PATH with our own environment first, where pip puts patchelf."""
    return build_environment.search_path(interpreter.inspect())
