"""Turn the names that a user gives into frontends and backends, and unpack them in the cache."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cudnn_vendor._dsl import DSL

from .._compiling import choose_headers
from .._context import Context
from .._pin import kinds, resolve, revisions
from .._pin.pins import ResolvedPin
from .._project import release_names
from .._settings import Settings
from .._system import report
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from .._wheels import obtain
from .._wheels.unpacked import unpacked_folder


class Candidate(NamedTuple):
    """What one run is to use. None stands for the installed one."""

    frontend: ResolvedPin | None = None
    backend: str | None = None
    dsl: str | None = None


def dsl_names(context: Context, which: str, frontend: ResolvedPin | None) -> list[str]:
    """Return the releases of the DSL that a word stands for, oldest first."""
    if release_names.is_version(which):
        return [which]
    return release_names.matching(context, DSL, which)


def pin(context: Context, name: str) -> ResolvedPin:
    if name == "pin":
        return resolve.resolve(context)
    if release_names.is_version(name):
        return kinds.ReleasePin(name)
    with revisions.repository_with(context, [name]) as (repository, (commit,)):
        return at_commit(context, repository, commit)


def at_commit(context: Context, repository: Path, commit: str) -> ResolvedPin:
    return replace(
        kinds.CheckoutPin.of_commit(context, repository, commit), revision=commit
    )


def default_pin(context: Context) -> ResolvedPin | None:
    return pin(context, "pin") if context.settings.is_pinned else None


def backend_name(settings: Settings, python: Interpreter) -> str:
    """NVIDIA's wheel for the environment's CUDA."""
    majors = [each.name[-2:] for each in python.backends()]
    majors += [
        it[:2]
        for name, it in python.versions().items()
        if name.startswith("nvidia-cublas")
    ]
    major = majors[0] if majors else choose_headers.cuda(python, settings).version
    return f"nvidia-cudnn-cu{major or 13}"


def backend_names(context: Context, which: str) -> list[str]:
    """A wheel's version has four numbers. Fewer stand for the newest that starts with them."""
    name = backend_name(context.settings, context.python)
    if release_names.is_version(which) and which.count(".") < 3:
        return release_names.matching(context, name, f"=={which}.*")[-1:]
    return (
        [which]
        if release_names.is_version(which)
        else release_names.matching(context, name, f"{which},>=9")
    )


def unpacked(
    context: Context, pin: ResolvedPin | None, backend: str | None
) -> dict[str, Path]:
    """Return a folder like site-packages for the "frontend" and the "backend" given."""
    folders = {}
    if pin:
        folders["frontend"] = _unpacked_frontend(context, pin)
    if backend:
        folders["backend"] = _unpacked_backend(context, backend)
    return folders


def _unpacked_frontend(context: Context, pin: ResolvedPin) -> Path:
    wheel = obtain.obtain(context, pin)
    return unpacked_folder(context.cache, wheel)


def _unpacked_backend(context: Context, version: str) -> Path:
    name = backend_name(context.settings, context.python)

    def download(folder: Path) -> None:
        if context.settings.offline:
            raise ToolchainError(
                f"{name} {version} is not in the cache", "Leave out --offline."
            )
        with report.step(f"Downloading {name} {version}"):
            context.installer.unpack(f"{name}=={version}", folder)
        # This file would hide NVIDIA's other packages.
        (folder / "nvidia/__init__.py").unlink(missing_ok=True)

    entry = f"{name}-{version}-{context.python.machine}"
    return context.cache.ensure("unpacked", entry, download)
