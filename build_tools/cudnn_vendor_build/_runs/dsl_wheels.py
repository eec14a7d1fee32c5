"""Put a release of the CuTe DSL in the cache, with the packages that hold its code."""

import os
import re
import tempfile
from pathlib import Path

from packaging.requirements import Requirement

from cudnn_vendor._dsl import DSL

from .._context import Context
from .._installers.interface import NotListedError, NoWheelError
from .._system import disk, report, requirements
from .._system.errors import ToolchainError
from .._system.interpreter import canonical, distributions_in


def unpacked(context: Context, version: str, cuda: str) -> Path:
    """Return a folder like site-packages. `cuda` is a major version, such as "13"."""
    python = context.python

    def download(folder: Path) -> None:
        if context.settings.offline:
            raise ToolchainError(
                f"{DSL} {version} is not in the cache", "Leave out --offline."
            )
        with (
            report.step(f"Downloading {DSL} {version} for CUDA {cuda}"),
            tempfile.TemporaryDirectory(dir=folder.parent) as scratch,
        ):
            wheels = _download(context, version, cuda, Path(scratch))
            for name in sorted(wheels, key=_place_in_order):
                _move_files(wheels[name], folder)

    entry = f"{DSL}-{version}-cu{cuda}-{python.abi}-{python.machine}"
    return context.cache.ensure("unpacked", entry, download)


def _download(
    context: Context, version: str, cuda: str, scratch: Path
) -> dict[str, Path]:
    """Unpack each of the release's wheels apart, and return their folders by name."""
    wheels = {DSL: scratch / DSL}
    wheels[DSL].mkdir()
    context.installer.unpack(f"{DSL}=={version}", wheels[DSL])
    wanted = _libraries_of(context, wheels[DSL], cuda)
    while wanted:
        library = wanted.pop()
        name = canonical(library.name)
        if name in wheels:
            continue
        wheels[name] = scratch / name
        wheels[name].mkdir()
        try:
            context.installer.unpack(f"{name}{library.specifier}", wheels[name])
        except NotListedError as error:
            # The DSL's own wheel is for every Python, and these are not.
            raise NoWheelError(error.cause, error.remedy) from None
        wanted += _libraries_of(context, wheels[name], cuda)
    return wheels


def _libraries_of(context: Context, wheel: Path, cuda: str) -> list[Requirement]:
    """Return those of an unpacked wheel's requirements that hold code of the DSL."""
    declared = requirements.declared(distributions_in(wheel)[0].metadata)
    lines = requirements.applicable(declared, context.python, [f"cu{cuda}"])
    return [
        requirement
        for requirement in map(Requirement, lines)
        if canonical(requirement.name).startswith(f"{DSL}-libs")
    ]


def _place_in_order(name: str) -> tuple[bool, str]:
    """The wheels share some files, and the one for the newest CUDA must come last."""
    is_for_one_cuda = re.search(r"-cu\d+$", name) is not None
    return is_for_one_cuda, name


def _move_files(source: Path, target: Path) -> None:
    for file in list(disk.files_in(source)):
        moved = target / file.relative_to(source)
        moved.parent.mkdir(parents=True, exist_ok=True)
        os.replace(file, moved)
