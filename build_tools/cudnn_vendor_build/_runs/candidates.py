"""Turn the names that a user gives into candidates, and unpack those in the cache."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

from cudnn_vendor._dsl import DSL
from cudnn_vendor._records import DISTRIBUTION

from .._compiling import choose_headers
from .._context import Context
from .._pin import kinds, resolve, revisions
from .._pin.pins import ResolvedPin
from .._project import release_names
from .._system import interpreter, report, requirements
from .._system.errors import SettingsError, ToolchainError
from .._system.probes import steering
from .._wheels import candidate_wheel
from .._wheels.unpacked import unpacked_folder
from . import dsl_wheels

_DEFAULT_CUDA = "13"


class Candidate(NamedTuple):
    """What one run is to use. None stands for the installed one."""

    frontend: ResolvedPin | None = None
    backend: str | None = None
    dsl: str | None = None
    # A frontend that the user did not name is only the setting in which a backend or a
    # DSL is tried, so the command need not use it.
    is_frontend_named: bool = False
    # The frontend does not take the published module, even where that could serve.
    must_be_compiled: bool = False


def pin(context: Context, name: str) -> ResolvedPin:
    """Return the frontend that a version, a tag, a commit or `pin` names."""
    if name == "pin":
        return resolve.resolve(context)
    if release_names.is_version(name):
        return kinds.ReleasePin(name)
    with revisions.repository_with(context, [name]) as (repository, (commit,)):
        return at_commit(context, repository, commit)


def at_commit(context: Context, repository: Path, commit: str) -> ResolvedPin:
    """Return the frontend at a commit of a repository, with no patches."""
    found = kinds.CheckoutPin.of_commit(context, repository, commit)
    return replace(found, revision=commit)


def default_pin(context: Context) -> ResolvedPin | None:
    """Return the project's pin, if it has one."""
    return pin(context, "pin") if context.settings.is_pinned else None


def frontend_name(frontend: ResolvedPin) -> str:
    """Return what the table calls a frontend: its commit, or else its version."""
    commit = frontend.commit
    if commit and frontend.revision == commit and not frontend.patches:
        return commit
    return frontend.wanted_version


def backend_name(context: Context) -> str:
    """Return the name of NVIDIA's wheel of cuDNN, for the environment's CUDA."""
    return f"nvidia-cudnn-cu{_cuda_major(context)}"


def backend_names(context: Context, which: str) -> list[str]:
    """Return the backends that a word stands for, oldest first.

    A wheel's version has four numbers. Fewer stand for the newest that starts so.
    """
    name = backend_name(context)
    if release_names.is_specifier(which):
        return release_names.matching(context, name, f"{which},>=9")
    if not release_names.is_version(which):
        raise SettingsError(
            f"{which!r} names no release of {name}",
            'Give a version such as 9.24, or a range such as ">=9.24".',
        )
    if which.count(".") < 3:
        return release_names.matching(context, name, f"=={which}.*")[-1:]
    return [which]


def dsl_names(context: Context, which: str, frontend: ResolvedPin | None) -> list[str]:
    """Return the releases of the DSL that a word stands for, oldest first."""
    if which == "latest":
        return release_names.matching(context, DSL, ">=0")[-1:]
    if which == "lowest":
        admitted = _admitted_dsl(context, frontend)
        return release_names.matching(context, DSL, admitted)[:1]
    if release_names.is_specifier(which):
        return release_names.matching(context, DSL, which)
    if not release_names.is_version(which):
        raise SettingsError(
            f"{which!r} names no release of {DSL}",
            "Give a version such as 4.8.0, a range, `lowest` or `latest`.",
        )
    version = Version(which)
    if str(version) == f"{version.major}.{version.minor}":
        return [f"{version}.0"]
    return [str(version)]


def unpacked(context: Context, part: str, candidate: Candidate) -> Path | None:
    """Return a folder like site-packages for a part, unless it is the installed one."""
    if part == steering.FRONTEND and candidate.frontend:
        if candidate.must_be_compiled:
            wheel = candidate_wheel.compiled(context, candidate.frontend)
            return unpacked_folder(context.cache, wheel)
        return _unpacked_frontend(context, candidate.frontend)
    if part == steering.BACKEND and candidate.backend:
        return _unpacked_backend(context, candidate.backend)
    if part == steering.DSL and candidate.dsl:
        return dsl_wheels.unpacked(context, candidate.dsl, _cuda_major(context))
    return None


def _cuda_major(context: Context) -> str:
    """Return the environment's CUDA: that of its wheels, or else of its toolkit."""
    python = context.python
    if backends := python.backends():
        return backends[0].name.rpartition("-cu")[2]
    installed = python.versions()
    for name, version in installed.items():
        if name.startswith("nvidia-cublas"):
            return version.partition(".")[0]
    # The DSL always brings its wheel for CUDA 12, so one for 13 was asked for.
    for major in ("13", "12"):
        if f"{DSL}-libs-cu{major}" in installed:
            return major
    return choose_headers.cuda(python, context.settings).version or _DEFAULT_CUDA


def _admitted_dsl(context: Context, frontend: ResolvedPin | None) -> str:
    """Return the range of the DSL that a frontend declares, in an extra or not."""
    if frontend:
        found = interpreter.distributions_in(_unpacked_frontend(context, frontend))
    else:
        found = context.python.distributions()
    remedy = "Give the DSL as a version or a range, or name another frontend."
    copy = next((each for each in found if each.name == DISTRIBUTION), None)
    if copy is None:
        raise SettingsError("`lowest` needs a frontend, but none is installed", remedy)

    specifiers = [
        str(requirement.specifier) or ">=0"
        for requirement in map(Requirement, requirements.declared(copy.metadata))
        if interpreter.canonical(requirement.name) == DSL
    ]
    if not specifiers:
        cause = f"`lowest` needs a range, but frontend {copy.version} names no {DSL}"
        raise SettingsError(cause, remedy)
    return ",".join(specifiers)


def _unpacked_frontend(context: Context, frontend: ResolvedPin) -> Path:
    wheel = candidate_wheel.get(context, frontend)
    return unpacked_folder(context.cache, wheel)


def _unpacked_backend(context: Context, version: str) -> Path:
    name = backend_name(context)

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
