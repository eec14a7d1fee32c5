"""Put a wheel in place. A working install is given up only for one that has been seen to import."""

import csv
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from cudnn_vendor import _files
from cudnn_vendor._checkouts import PRIVATE
from cudnn_vendor._copies import EDITABLE
from cudnn_vendor._records import PROVENANCE

from .._cache.cache import Cache
from .._formats.wheel_reader import Wheel
from .._settings import Settings
from .._system import disk, interpreter, mutex, process, report
from .._system.errors import COMMAND, InstallError
from .._system.interpreter import Interpreter
from . import inspection
from .inspection import Installed

_PRIVATE = (
    "Use a virtual environment, or keep the build in the project: "
    f"`{COMMAND} install --private`."
)
_TRIAL_SECONDS = 300
_MADE = rf"{PROVENANCE}|{EDITABLE}|_compiled_module.*\.so|.*\.pyc"


class MissingModuleError(InstallError):
    """The new build imports something that is not installed."""


def refusal(python: Interpreter) -> str | None:
    """Why nothing may be installed into this environment, if that is so."""
    if not disk.is_writable(Path(python.site)):
        return f"{python.site} cannot be written to"
    if python.managed:
        settings = process.ask(
            [python.executable, "-m", "pip", "config", "list"]
        ).text.lower()
        if not any(
            f"break-system-packages='{yes}'" in settings for yes in ("1", "true", "yes")
        ):
            return f"{python.executable} is externally managed"
    return None


def check_writable(settings: Settings, python: Interpreter, private: bool) -> None:
    """Refuse before the build, not after it."""
    if private and not disk.is_writable(settings.root / PRIVATE):
        raise InstallError(
            f"{settings.root / PRIVATE} cannot be written to",
            "Install into a virtual environment instead, without --private.",
        )
    if not private and (reason := refusal(python)):
        raise InstallError(reason, _PRIVATE)


def exclusive(
    settings: Settings, python: Interpreter, private: bool
) -> AbstractContextManager[bool]:
    """The mutex lies in what it guards, since two runs need not share a cache."""
    folder = settings.root / PRIVATE if private else Path(python.site)
    if private:
        folder.mkdir(exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    return mutex.held(folder / ".cudnn-vendor")


def try_import(python: Interpreter, folder: Path, *flags: str) -> process.Result:
    """Import the frontend from a folder, in a child. That also byte-compiles what it imports."""
    command = [
        python.executable,
        *flags,
        str(interpreter.PROBES / "trial.py"),
        str(folder),
    ]
    return process.run(command, env=process.environment(), seconds=_TRIAL_SECONDS)


@contextmanager
def placing(
    cache: Cache,
    python: Interpreter,
    site: Path,
    wheel: Wheel,
    changes: dict[str, bytes | None],
    old: Installed | None,
) -> Iterator[None]:
    """Stage a wheel with some changes, and try it. If the block then succeeds, swap it in."""
    from . import copying  # an idle install does without it

    stage, whole = site / inspection.STAGE, str(site) == python.site
    prefix, scripts = (
        (python.prefix, python.scripts) if whole else (str(site), f"{site}/bin")
    )
    schemes = {"purelib": str(site), "platlib": str(site), "scripts": scripts}
    schemes |= {"data": prefix, "headers": f"{prefix}/include"}
    intact = old.files if old and not old.damage and old.site == site else {}
    new, info, owned = stage / site.relative_to("/"), wheel.info, _owned(site)
    try:
        disk.remove(stage)
        with report.step(f"Unpacking {wheel.path.name}"), disk.writing_to(site):
            copying.into(stage, wheel, changes, schemes, python.executable, intact)
            _insist_on_import(python, new)
        yield
        files = inspection.listed_files(new / info)
        with disk.writing_to(site):
            _keep_foreign_files(site, new, owned | {*files, *wheel.hashes})
            _swap(stage, site, info, owned - {*files})
    finally:
        disk.remove(stage)
    cache.digests(site).assume(
        (name, digest) for name, digest in files.items() if digest
    )


def _owned(site: Path) -> set[str]:
    """The files of each frontend that is installed, or that a killed install was swapping."""
    stage, owned = site / inspection.STAGE, set[str]()
    found = inspection.frontends(interpreter.distributions_in(site))
    staged = [*stage.glob("old*"), *(stage / site.relative_to("/")).glob("*.dist-info")]
    for metadata in [*(each.metadata for each in found), *staged]:
        with suppress(_files.UnreadableError, ValueError, csv.Error):
            owned |= inspection.listed_files(metadata).keys()
    return owned


def _insist_on_import(python: Interpreter, folder: Path) -> None:
    result = try_import(python, folder)
    if result.code:
        kind = (
            MissingModuleError if "ModuleNotFoundError" in result.text else InstallError
        )
        raise kind(
            f"the new build does not import: the test {result.ending()}:{result.tail(5)}",
            "The installed frontend was left as it was. Fix the cause, and install again.",
        )
    if "without a backend" in result.text and not python.backends():
        report.warn(
            "no cuDNN backend is installed, and graphs need one. "
            "Run `pip install nvidia-cudnn-cu13`, or nvidia-cudnn-cu12 for CUDA 12."
        )


def _swap(stage: Path, site: Path, info: str, unwanted: set[str]) -> None:
    """Everything old is moved into the stage, so that a failure can put it back."""
    pairs = {
        site / name: stage / site.relative_to("/") / name for name in (info, "cudnn")
    }
    whole = list(pairs.values())
    for folder, inner, names in os.walk(stage):
        inner[:] = [name for name in inner if Path(folder, name) not in whole]
        pairs |= {
            Path(folder.removeprefix(str(stage)), n): Path(folder, n) for n in names
        }
    old = [
        found.metadata
        for found in inspection.frontends(interpreter.distributions_in(site))
    ]
    dropped = [
        site / name for name in unwanted if not name.startswith(("cudnn/", "/", "../"))
    ]
    # A killed pip keeps the old folders under names that start with "~".
    kept = [
        *site.glob("~*nn/_compiled_module*.so"),
        *site.glob("~*/cudnn_frontend_version.h"),
    ]
    leftovers = [*(file.parent for file in kept), *site.glob(inspection.PIP_LEFTOVER)]
    for number, path in enumerate([*old, *dropped, *leftovers]):
        if pairs.keys().isdisjoint(path.parents):
            pairs.setdefault(path, stage / f"old{number}")
    with ExitStack() as undo:
        for target, staged in pairs.items():
            if os.path.lexists(target) or staged.exists():
                disk.exchange(staged, target)
                undo.callback(disk.exchange, staged, target)
        undo.pop_all()


def _keep_foreign_files(site: Path, new: Path, owned: set[str]) -> None:
    """Another distribution, or the user, may have put files into the package."""
    for folder, inner, names in os.walk(site / "cudnn"):
        links = [name for name in inner if os.path.islink(f"{folder}/{name}")]
        relative = folder[len(str(site)) + 1 :]
        for name in [*names, *links]:
            foreign = f"{relative}/{name}" not in owned and not re.fullmatch(
                _MADE, name
            )
            if foreign and not (kept := new / relative / name).exists():
                kept.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(f"{folder}/{name}", kept, follow_symlinks=False)
