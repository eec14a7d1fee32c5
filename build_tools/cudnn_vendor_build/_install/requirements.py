"""The frontend's own requirements: which are not met, and installing those."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cudnn_vendor import _files

from .._compile import cudnn
from .._index import installers
from .._settings import Settings
from .._store.cache import Cache
from .._system import disk, interpreter, report, versions
from .._system.errors import InstallError
from .._system.interpreter import Interpreter
from . import dsl

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_DECLARING = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "build_tools/*.py")
_WITH_EXTRAS = r"(?im)^[^#\n]*?\bnvidia[-_.]cudnn[-_.]frontend *\[([\w., -]+)\]"


class Unmet(NamedTuple):
    requirement: str
    installed: str | None  # the version, if that is what is wrong


def declared(folder: Path | None) -> tuple[str, ...]:
    """The Requires-Dist lines of a .dist-info folder."""
    from .._wheel import metadata

    if not folder or not (folder / "METADATA").is_file():
        return ()
    return metadata.parse(_files.read_bytes(folder / "METADATA")).requirements


def with_extras(lines: Iterable[str], root: Path) -> tuple[str, ...]:
    """The lines, with those of the extras that the project asks for made unconditional."""
    extras = "|".join(map(re.escape, _extras(root))) or "(?!)"
    return tuple(re.sub(rf"""extra *== *["']({extras})["']""", 'os_name != ""', x) for x in lines)


def _extras(root: Path) -> list[str]:
    texts = (_files.read_text(at) for name in _DECLARING for at in root.glob(name) if at.is_file())
    found = (each for text in texts for each in re.findall(_WITH_EXTRAS, text))
    return sorted(
        {interpreter.canonical(x) for each in found for x in re.findall(r"[\w.-]+", each)}
    )


def applicable(lines: Iterable[str], python: Interpreter, extra: str = "") -> list[Requirement]:
    """The lines whose markers hold, without the markers. With an `extra`, only that extra's."""
    from packaging.requirements import Requirement

    found = []
    for requirement in map(Requirement, lines):
        marker, requirement.marker = requirement.marker, None
        always = not marker or marker.evaluate(python.markers())
        added = marker and not always and marker.evaluate(python.markers() | {"extra": extra})
        if added if extra else always:
            found.append(requirement)
    return found


def unmet(lines: Iterable[str], python: Interpreter) -> list[Unmet]:
    """An extra counts as met when all that it adds is installed."""
    have = {found.name: found for found in reversed(python.distributions())}

    def problem(requirement: Requirement, depth: int = 0) -> Unmet | None:
        found = have.get(interpreter.canonical(requirement.name))
        if not found or not versions.is_valid(found.version):
            return Unmet(str(requirement), None)
        if not requirement.specifier.contains(found.version, prereleases=True):
            return Unmet(str(requirement), found.version)
        for extra in requirement.extras if depth < 5 else ():
            added = applicable(declared(found.metadata), python, interpreter.canonical(extra))
            if any(problem(each, depth + 1) for each in added):
                return Unmet(str(requirement), None)
        return None

    return list(filter(None, map(problem, applicable(lines, python))))


def are_met(settings: Settings, python: Interpreter, metadata: Path | None) -> bool:
    """Parsing costs more than the rest of an idle install, so the answer is remembered."""
    if not metadata:
        return True
    root = settings.root
    installed = disk.digest_of([python.version, sorted(python.versions().items()), _extras(root)])
    memo = Cache(settings).digests(metadata, f"requirements {installed}")
    answer = memo.get(
        "METADATA", lambda _: str(not unmet(with_extras(declared(metadata), root), python))
    )
    memo.save()
    return answer == "True"


def install(
    settings: Settings, python: Interpreter, lines: Iterable[str], *, in_build: bool
) -> None:
    """Install those that are not met. The backend is never changed."""
    if not (missing := [each.requirement for each in unmet(lines, python)]):
        return
    # Named with their versions, the backends stay as they are whatever the resolver would like.
    held = [f"{found.name}=={found.version}" for found in cudnn.backends(python)]
    needed = list(map(str, applicable(lines, python)))
    fetched = installers.cached_wheelhouse(settings, python, needed)
    with report.step(f"Installing {', '.join(missing)}"):
        if (
            in_build and "UV" in os.environ
        ):  # that uv has locked the environment, so ours would wait
            wheels = installers.wheelhouse(settings, python, needed)
            result = installers.for_local_files(settings, python).install_local(
                python, wheels, *missing, *held
            )
        else:
            links = [f"--find-links={fetched.as_uri()}"] if fetched else []
            installer = installers.choose(settings, python)
            result = installer.install(*links, *missing, *held)
            for each in dsl.overwritten(Cache(settings), python):  # the installer chose the order
                installer.install(*links, "--force-reinstall", "--no-deps", each.requirement)
        if result.code:
            raise InstallError(
                f"the frontend's requirements could not be installed:{result.tail()}",
                "Install them yourself, or pass --no-deps: the frontend imports without them.",
            )
