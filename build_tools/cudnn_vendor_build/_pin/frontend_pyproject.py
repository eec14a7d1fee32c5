"""Read what the frontend's own pyproject.toml declares."""

import posixpath
from typing import Any, NamedTuple

from packaging.markers import Marker
from packaging.requirements import Requirement

from cudnn_vendor._settings import parse_toml

from .._system.errors import SourceError, failing_as
from .trees import FileContents


class Metadata(NamedTuple):
    """What the frontend's wheel says about itself."""

    # These are as in Requires-Dist, so those of the extras are included.
    requirements: tuple[str, ...]
    extras: tuple[str, ...]
    python: str
    licence: str


class FrontendPyproject(NamedTuple):
    """The parts of the frontend's pyproject.toml that we use."""

    build_requirements: list[str]
    metadata: Metadata
    # Each package has a list of globs.
    package_data: dict[str, list[str]]
    # This is the file that holds the metadata's description.
    readme: str | None


@failing_as(SourceError)
def read(tree: FileContents) -> FrontendPyproject:
    """Return what a tree declares. One that came from a wheel declares nothing."""
    text = tree.get("pyproject.toml", b"").decode("utf-8", "replace")
    document: Any = parse_toml(text, "the frontend's pyproject.toml")
    try:
        metadata = _metadata(document.get("project", {}))
        build_system = document.get("build-system", {})
        setuptools = document.get("tool", {}).get("setuptools", {})
        return FrontendPyproject(
            build_requirements=list(build_system.get("requires", ["setuptools"])),
            metadata=metadata,
            package_data=dict(setuptools.get("package-data", {})),
            readme=_readme(document.get("project", {})),
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise SourceError(
            f"the frontend's pyproject.toml is malformed: {error}", "Restore it."
        ) from error


def _readme(project: Any) -> str | None:
    readme = project.get("readme", {})
    name = readme if isinstance(readme, str) else readme.get("file")
    return posixpath.normpath(name) if name else None


def _metadata(project: Any) -> Metadata:
    licence = project.get("license", "")
    if not isinstance(licence, str):  # The older form is a table.
        licence = licence.get("text", "")

    requirements = list(project.get("dependencies", ()))
    extras = project.get("optional-dependencies", {})
    for extra, lines in extras.items():
        requirements += [_only_for_extra(line, extra) for line in lines]

    return Metadata(
        requirements=tuple(requirements),
        extras=tuple(extras),
        python=project.get("requires-python", ""),
        licence=licence,
    )


def _only_for_extra(line: str, extra: str) -> str:
    requirement = Requirement(line)
    condition = f'extra == "{extra}"'
    if requirement.marker:
        condition = f"({requirement.marker}) and {condition}"
    requirement.marker = Marker(condition)
    return str(requirement)
