"""Replace an installed frontend, but only with one that has been seen to import.

The new copy is written to a stage inside site-packages, and imported from there. Then
the two copies change places, and the stage is deleted with the old copy in it.
Whatever no wheel explains is kept first.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from .._context import Context
from .._formats.wheel_reader import Wheel
from .._system import disk, process, report
from .._system.errors import InstallError
from .._system.interpreter import Interpreter
from .._system.probes import trial
from .._wheels import unpacked
from . import copying, inspection, keeping, old_copy
from .editable import Substitutions
from .old_copy import OldCopy

_TRIAL_SECONDS = 300
# In the stage, this starts the name of each old path that nothing new replaces.
_REMOVED = "old"


class MissingModuleError(InstallError):
    """The new build imports something that is not installed."""


class Stage(NamedTuple):
    """A new copy of the frontend that waits to be swapped in."""

    wheel: Wheel
    old: OldCopy


@contextmanager
def staged(
    context: Context, site: Path, wheel: Wheel, substitutions: Substitutions
) -> Iterator[Stage]:
    """Write a wheel's files to the stage. Afterwards, delete the stage."""
    python = context.python
    root = _stage_root(site)
    stage = Stage(wheel, old_copy.read(site, _metadata_in_stage(site)))
    try:
        disk.remove(root)  # A killed install may have left one.
        with report.step(f"Unpacking {wheel.path.name}"), disk.writing_to(site):
            read = unpacked.reader(context.cache, wheel)
            copying.copy(
                wheel, read, substitutions, python=python, site=site, root=root
            )
        yield stage
    finally:
        disk.remove(root)


def insist_on_import(context: Context, stage: Stage) -> None:
    """Raise an error unless the staged copy imports."""
    with report.step("Trying the new frontend"):
        result = _run_trial(context.python, _staged_site(stage.old.site))
    if result.code == 0:
        return
    if result.code == trial.IMPORTS_WITHOUT_BACKEND:
        _warn_unless_backend_is_installed(context)
        return

    remedy = (
        "The installed frontend was left as it was. Fix the cause, and install again."
    )
    if result.code == trial.LACKS_A_MODULE:
        cause = f"the new build does not import: a module is missing:{result.tail(5)}"
        raise MissingModuleError(cause, remedy)
    raise InstallError(
        f"the new build does not import: the test {result.ending()}:{result.tail(5)}",
        remedy,
    )


def swap_in(context: Context, stage: Stage) -> None:
    """Exchange the installed copy for the staged one. On failure, put it back."""
    old = stage.old
    site = old.site
    wheel = stage.wheel
    digests = context.cache.digests(site)
    new_files = inspection.listed_files(_staged_site(site) / wheel.info)
    obsolete_files = old_copy.files(old) - new_files.keys()

    with disk.writing_to(site):
        exchanges = _exchanges_that_install(site, wheel)
        exchanges |= _exchanges_that_remove(site, obsolete_files, set(exchanges))
        staying: list[str] = []
        if names := old_copy.unexplained(old, exchanges, new_files, digests):
            staying = keeping.keep(context, old, names, wheel, _staged_site(site))
        with keeping.spare_copy(site, staying):
            _exchange_all(exchanges)
    keeping.warn_of_spare_copies(site)

    # The next install checks every file, and need not read them for that.
    hashed = {name: digest for name, digest in new_files.items() if digest}
    context.cache.digests(site).assume(hashed)


def try_import(python: Interpreter, folder: Path, *flags: str) -> process.Result:
    """Import the frontend from a folder, in a child. It need not find a backend."""
    result = _run_trial(python, folder, *flags)
    if result.code == trial.IMPORTS_WITHOUT_BACKEND:
        return result._replace(code=0)
    return result


def _run_trial(python: Interpreter, folder: Path, *flags: str) -> process.Result:
    """Run the child that imports the frontend, which also byte-compiles it."""
    command = [python.executable, *flags, trial.__file__, str(folder)]
    return process.run(command, env=process.environment(), seconds=_TRIAL_SECONDS)


def _stage_root(site: Path) -> Path:
    """Return the stage. It stands for "/", as scripts and data lie outside `site`."""
    return site / inspection.STAGE


def _staged_site(site: Path) -> Path:
    """Return the folder in the stage that stands for `site`."""
    return _stage_root(site) / site.relative_to("/")


def _installed_metadata(site: Path) -> list[Path]:
    """Return the .dist-info folder of each frontend in a site."""
    return [frontend.metadata for frontend in inspection.frontends_in(site)]


def _metadata_in_stage(site: Path) -> list[Path]:
    """Return the .dist-info folders that a killed install has left in the stage.

    It may have been killed half way through the swap. Then the old copy's RECORD is
    here, while its files are still in the site.
    """
    removed = _stage_root(site).glob(f"{_REMOVED}*")
    return [*removed, *_staged_site(site).glob("*.dist-info")]


def _warn_unless_backend_is_installed(context: Context) -> None:
    if context.python.backends():
        return
    command = context.installer_for_advice.advice_to_add("nvidia-cudnn-cu13")
    report.warn(
        "no cuDNN backend is installed, and graphs need one. "
        f"Run `{command}`. For CUDA 12, it is nvidia-cudnn-cu12."
    )


def _exchanges_that_install(site: Path, wheel: Wheel) -> dict[Path, Path]:
    """Map each path that is to be installed to its counterpart in the stage.

    The metadata and the package move as whole folders. The other files move one by
    one, since they share their folders with other distributions.
    """
    exchanges = {
        site / wheel.info: _staged_site(site) / wheel.info,
        site / "cudnn": _staged_site(site) / "cudnn",
    }
    whole_folders = set(exchanges.values())
    root = _stage_root(site)
    for folder, subfolders, files in os.walk(root):
        if Path(folder) in whole_folders:
            subfolders.clear()
            continue
        for name in files:
            staged_file = Path(folder, name)
            # The stage stands for the root of the file system.
            destination = Path("/") / staged_file.relative_to(root)
            exchanges[destination] = staged_file
    return exchanges


def _exchanges_that_remove(
    site: Path, obsolete_files: set[str], replaced: set[Path]
) -> dict[Path, Path]:
    """Map each old path that nothing replaces to an unused name in the stage."""
    unwanted = _installed_metadata(site)
    for name in sorted(obsolete_files):
        goes_with_package = name.startswith("cudnn/")
        is_outside_site = os.path.normpath(name).startswith(("/", "."))
        if not goes_with_package and not is_outside_site:
            unwanted.append(site / name)
    unwanted += _left_by_killed_pip(site)

    exchanges = {}
    moving = set(replaced)
    for number, path in enumerate(unwanted):
        if path not in moving and moving.isdisjoint(path.parents):
            exchanges[path] = _stage_root(site) / f"{_REMOVED}{number}"
            moving.add(path)
    return exchanges


def _left_by_killed_pip(site: Path) -> list[Path]:
    """Return the frontend's folders that pip meant to delete after an upgrade.

    Until then it puts a "~" in place of their first letter: `cudnn` becomes `~udnn`.
    """
    packages = [file.parent for file in site.glob("~*nn/_compiled_module*.so")]
    headers = [file.parent for file in site.glob("~*/cudnn_frontend_version.h")]
    return [*packages, *headers, *site.glob(inspection.PIP_LEFTOVER)]


def _exchange_all(exchanges: dict[Path, Path]) -> None:
    """Exchange each pair of paths in turn. If one fails, undo those before it."""
    with ExitStack() as undo:
        for in_site, in_stage in exchanges.items():
            if os.path.lexists(in_site) or in_stage.exists():
                disk.exchange(in_stage, in_site)
                undo.callback(disk.exchange, in_stage, in_site)
        # All have succeeded, so nothing is to be undone.
        undo.pop_all()
