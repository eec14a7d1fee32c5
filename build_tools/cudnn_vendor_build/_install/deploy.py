"""Put a wheel in place. A working install is given up only for one that has been seen to import."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from pathlib import Path

from cudnn_vendor import _backend, _project, _records

from .._settings import Settings
from .._store import pip, wheelfile
from .._store.cache import Cache, is_writable
from .._system import disk, interpreter, process, report
from .._system.errors import InstallError
from .._system.interpreter import Interpreter
from . import inspection

_PRIVATE = (
    f"Use a virtual environment, or keep the build in the project: "
    f"`{_project.COMMAND} install --private`."
)
_TRIAL_SECONDS = 300


def _refusal(python: Interpreter) -> str | None:
    if not is_writable(Path(python.site)):
        return f"{python.site} cannot be written to"
    if python.managed:
        settings = process.ask([python.executable, "-m", "pip", "config", "list"]).text.lower()
        if not any(f"break-system-packages='{yes}'" in settings for yes in ("1", "true", "yes")):
            return f"{python.executable} is externally managed"
    return None


def check_writable(settings: Settings, python: Interpreter, private: bool) -> None:
    """Refuse before the build, not after it."""
    if private and not is_writable(settings.root / _project.PRIVATE):
        raise InstallError(
            f"{settings.root / _project.PRIVATE} cannot be written to",
            "Install into a virtual environment instead, without --private.",
        )
    if not private and (reason := _refusal(python)):
        raise InstallError(reason, _PRIVATE)


def locked(settings: Settings, python: Interpreter, private: bool) -> AbstractContextManager[bool]:
    """The lock lies in what it guards, since two runs need not share a cache."""
    if not private:
        return disk.locked(Path(python.site, ".cudnn-vendor.lock"))
    folder = settings.root / _project.PRIVATE
    folder.mkdir(exist_ok=True)
    (folder / ".gitignore").write_text("*\n")
    return disk.locked(folder / ".lock")


def run(
    settings: Settings, python: Interpreter, wheel: Path, *, private: bool, no_deps: bool
) -> None:
    if not no_deps:
        install_requirements(settings, python, wheelfile.metadata(wheel, "Requires-Dist"), private)
    if private:
        _into_project(inspection.private_site(settings.root, python), python, wheel)
    else:
        _into_environment(Cache(settings), python, wheel)


def confirm(
    installed: inspection.Installed | None, wheel: Path, python: Interpreter, changed: bool
) -> inspection.Installed:
    """Check that what the interpreter now finds first is what we put there."""
    version = wheel.name.split("-")[1]
    if installed and not installed.damage and (not changed or installed.version == version):
        return installed
    if installed and not os.path.samefile(installed.metadata.parent, python.site):
        raise InstallError(
            f"the wheel was installed in {python.site}, but {installed.folder} comes before it",
            "Remove that copy, or take its folder out of PYTHONPATH.",
        )
    raise InstallError(
        f"the installer reported success, but {python.site} does not hold an intact {wheel.name}",
        f"Check pip's settings, and run `{_project.COMMAND} install --force -v`.",
    )


def install_requirements(
    settings: Settings, python: Interpreter, lines: list[str], private: bool
) -> None:
    unmet = inspection.unmet_requirements(lines, python)
    if not unmet:
        return
    if private and (reason := _refusal(python)):
        report.warn(f"{reason}, so these requirements are left out: {', '.join(unmet)}")
        return
    cache = Cache(settings)
    # Named with their versions, the backends stay as they are whatever the resolver would like.
    held = [f"{found.name}=={found.version}" for found in inspection.backends(python)]
    with report.step(f"Installing {', '.join(unmet)}"):
        offline = ["--no-index"] if settings.offline else []
        result = pip.install(cache, python, *offline, *unmet, *held)
        if result.code:
            raise InstallError(
                f"the frontend's requirements could not be installed:{result.tail()}",
                "Install them yourself, or pass --no-deps: the frontend imports without them.",
            )


def try_import(python: Interpreter, folder: Path, *flags: str) -> process.Result:
    command = [python.executable, "-B", *flags, str(interpreter.PROBES / "trial.py"), str(folder)]
    return process.run(command, env=process.environment(), seconds=_TRIAL_SECONDS)


def _unpack_and_try(python: Interpreter, wheel: Path, folder: Path, pattern: str = "") -> None:
    disk.write_tree(folder, wheelfile.read(wheel, pattern))
    result = try_import(python, folder)
    if result.code:
        raise InstallError(
            f"the new build does not import: the test {result.ending()}:{result.tail(5)}",
            "The installed frontend was left as it was. Fix the cause, and install again.",
        )
    if "without a backend" in result.text and not inspection.backends(python):
        report.warn(f"no cuDNN backend is installed, and graphs need one. {_backend.INSTALL}")


def _into_project(site: Path, python: Interpreter, wheel: Path) -> None:
    new, old = site.with_name(f".{site.name}.new"), site.with_name(f".{site.name}.old")
    try:
        disk.remove(new)
        disk.remove(old)
        _unpack_and_try(python, wheel, new)
        if site.exists():
            site.rename(old)
        new.rename(site)
    finally:
        if old.exists() and not site.exists():
            old.rename(site)
        disk.remove(new)
        disk.remove(old)


def _into_environment(cache: Cache, python: Interpreter, wheel: Path) -> None:
    with cache.scratch() as scratch:
        _unpack_and_try(python, wheel, scratch, "^(?!include/)")
    _clear_leftovers(Path(python.site))
    with report.step(f"Installing {wheel.name}"):
        options = ("--force-reinstall", "--no-deps", "--no-index", "--no-compile")
        result = pip.install(cache, python, *options, str(wheel), exact=True)
        if result.code:
            raise InstallError(f"the installer {result.ending()}:{result.tail()}", _PRIVATE)
    _byte_compile(python, Path(python.site))
    if wheelfile.provenance(wheel) is None:  # a killed install can leave one that nobody owns
        Path(python.site, "cudnn", _records.PROVENANCE).unlink(missing_ok=True)


def _byte_compile(python: Interpreter, site: Path) -> None:
    """Only the top of the package. Its kernels take half of pip's time, and load lazily."""
    process.ask([python.executable, "-I", "-S", "-m", "compileall", "-l", "-q", site / "cudnn"])


def _clear_leftovers(site: Path) -> None:
    """Remove what a killed pip leaves behind, and what would make the next one refuse."""
    found = inspection.frontends(interpreter.distributions_in(site))
    for distribution in found:
        files = {path.name for path in distribution.metadata.glob("*")}
        installer = distribution.metadata / "INSTALLER"
        ours = "INSTALLER" not in files or installer.read_text().strip() in ("pip", "uv", "")
        if len(found) > 1 or (ours and not {"RECORD", "METADATA"} <= files):
            disk.remove(distribution.metadata)
    kept = [*site.glob("~*nn/_compiled_module*.so"), *site.glob("~*/cudnn_frontend_version.h")]
    for path in (*(file.parent for file in kept), *site.glob(inspection.PIP_LEFTOVER)):
        disk.remove(path)
