"""What the frontend's own pyproject.toml declares."""

from typing import Any, NamedTuple

from cudnn_vendor import _project

from .._system.errors import SourceError, failing_as
from .trees import Files


class Project(NamedTuple):
    build_requirements: list[str]
    dependencies: list[str]
    extras: dict[str, list[str]]
    python: str
    licence: str
    package_data: dict[str, list[str]]  # globs, by package


@failing_as(SourceError)
def read(tree: Files) -> Project:
    """A tree that came from a wheel has no such file, and so declares nothing."""
    text = tree.get("pyproject.toml", b"").decode("utf-8", "replace")
    document: Any = _project.parse_toml(text, "the frontend's pyproject.toml")
    try:
        project = document.get("project", {})
        licence = project.get("license", "")
        return Project(
            list(document.get("build-system", {}).get("requires", ["setuptools"])),
            list(project.get("dependencies", ())),
            dict(project.get("optional-dependencies", {})),
            project.get("requires-python", ""),
            licence if isinstance(licence, str) else licence.get("text", ""),
            dict(document.get("tool", {}).get("setuptools", {}).get("package-data", {})),
        )
    except (AttributeError, TypeError, ValueError) as error:
        raise SourceError(
            f"the frontend's pyproject.toml is malformed: {error}", "Restore it."
        ) from error
