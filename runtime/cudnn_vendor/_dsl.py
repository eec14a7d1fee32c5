"""The CuTe DSL, which many of the frontend's kernels are written in.

Its own distribution holds no code. That is in others, which can have other versions.
"""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ._errors import CACHE_SIZE, Failure, FrontendUnavailableError
from ._memory import state_of_sys_path
from ._records import DISTRIBUTION
from ._remedies import pip_remedy
from ._versions import satisfies

DSL = "nvidia-cutlass-dsl"


class InstalledDsl(NamedTuple):
    """The DSL's version, and each way in which its code is not that version's."""

    version: str
    faults: tuple[str, ...]
    requirement: str  # Installing this mends the faults.


class _Dependency(NamedTuple):
    name: str
    specifier: str
    optional: bool


class _Metadata(NamedTuple):
    version: str
    requires: list[_Dependency]


def require_dsl(specifiers: tuple[str, ...]) -> None:
    """Raise unless the DSL is whole, and meets one of the specifiers."""
    dsl = installed_dsl()
    if dsl is None:
        remedy = pip_remedy(DSL + specifiers[0])
        raise FrontendUnavailableError(f"{DSL} is not installed", remedy, Failure.UNMET)
    if dsl.faults:
        remedy = pip_remedy(dsl.requirement)
        raise FrontendUnavailableError("; ".join(dsl.faults), remedy, Failure.UNMET)
    if not any(satisfies(dsl.version, specifier) for specifier in specifiers):
        cause = f"{DSL} {dsl.version} does not satisfy {' or '.join(specifiers)}"
        raise FrontendUnavailableError(cause, kind=Failure.UNMET)


def installed_dsl() -> InstalledDsl | None:
    """Describe the DSL that this process would import."""
    return dsl_of_state(state_of_sys_path())


@lru_cache(1)
def dsl_of_state(state: tuple[tuple[str, int | None], ...]) -> InstalledDsl | None:
    """Describe the DSL, once for each state of `sys.path`."""
    return dsl_in([folder for folder, _ in state])


def dsl_in(sites: list[str]) -> InstalledDsl | None:
    """Describe the DSL in some folders, if there is one."""
    metadata = _read_metadata(DSL, sites)
    if metadata is None:
        return None
    extra = "[cu13]" if _read_metadata(f"{DSL}-libs-cu13", sites) else ""
    faults = _faults_of_code(DSL, metadata, sites)
    requirement = f"{DSL}{extra}=={metadata.version}"
    return InstalledDsl(metadata.version, tuple(faults), requirement)


@lru_cache(CACHE_SIZE)
def declared_dsl(package: Path | None) -> str:
    """Return the versions of the DSL that a frontend asks for, in an extra or not."""
    metadata = _read_metadata(DISTRIBUTION, [str(package.parent)]) if package else None
    requires = metadata.requires if metadata else []
    specifiers = [needed.specifier for needed in requires if needed.name == DSL]
    return ",".join(filter(None, specifiers))


def _faults_of_code(name: str, metadata: _Metadata, sites: list[str]) -> list[str]:
    """Check the distributions that hold the code, and those that they require."""
    wanted = [each for each in metadata.requires if each.name.startswith(f"{DSL}-libs")]
    present = {each.name: _read_metadata(each.name, sites) for each in wanted}
    # There is one for each CUDA, and any of those will do.
    has_one_for_cuda = any(present[key] for key in present if _is_for_one_cuda(key))

    faults = []
    for needed in wanted:
        found = present[needed.name]
        need = f"{name} {metadata.version} needs {needed.name}{needed.specifier}"
        if found is None:
            replaced = _is_for_one_cuda(needed.name) and has_one_for_cuda
            if not needed.optional and not replaced:
                faults.append(f"{need}, which is not installed")
        elif not satisfies(found.version, needed.specifier):
            faults.append(f"{need}, and {found.version} is installed")
        elif name == DSL:
            faults += _faults_of_code(needed.name, found, sites)
    return faults


def _is_for_one_cuda(name: str) -> bool:
    return re.search(r"-cu\d+$", name) is not None


def _read_metadata(name: str, sites: list[str]) -> _Metadata | None:
    # These take longer to import than all the rest of a first gate.
    # pylint: disable=import-outside-toplevel
    from importlib.metadata import distributions

    from packaging.requirements import Requirement

    for found in distributions(name=name, path=sites):
        if found.read_text("METADATA"):  # An upgrade can leave an empty folder behind.
            requires = [
                _Dependency(each.name, str(each.specifier), each.marker is not None)
                for each in map(Requirement, found.requires or ())
            ]
            return _Metadata(found.version, requires)
    return None
