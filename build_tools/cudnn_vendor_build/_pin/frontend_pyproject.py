"""What the frontend's own pyproject.toml declares."""

from typing import Any, NamedTuple

from cudnn_vendor._settings import parse_toml

from .._system.errors import SourceError, failing_as
from .trees import Files


class Metadata(NamedTuple):
    requirements: tuple[str, ...]  # as in Requires-Dist, those of the extras included
    extras: tuple[str, ...]
    python: str
    licence: str


class Project(NamedTuple):
    build_requirements: list[str]
    metadata: Metadata
    package_data: dict[str, list[str]]  # globs, by package


@failing_as(SourceError)
def read(tree: Files) -> Project:
    """A tree that came from a wheel has no such file, and so declares nothing."""
    text = tree.get("pyproject.toml", b"").decode("utf-8", "replace")
    document: Any = parse_toml(text, "the frontend's pyproject.toml")
    try:
        project = document.get("project", {})
        licence, extras = (
            project.get("license", ""),
            project.get("optional-dependencies", {}),
        )
        licence = licence if isinstance(licence, str) else licence.get("text", "")
        lines = list(project.get("dependencies", ()))
        for extra, more in extras.items():
            for requirement, _, marker in (line.partition(";") for line in more):
                condition = f"({marker.strip()}) and " if marker else ""
                lines.append(f'{requirement}; {condition}extra == "{extra}"')
        return Project(
            list(document.get("build-system", {}).get("requires", ["setuptools"])),
            Metadata(
                tuple(lines), tuple(extras), project.get("requires-python", ""), licence
            ),
            dict(
                document.get("tool", {}).get("setuptools", {}).get("package-data", {})
            ),
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise SourceError(
            f"the frontend's pyproject.toml is malformed: {error}", "Restore it."
        ) from error
