"""What a frontend says of itself, read from a wheel's METADATA or a tree's pyproject.toml."""

from typing import NamedTuple

from packaging.metadata import parse_email

from .._index import published
from .._settings import Settings
from .._source import content, project, trees
from .._source.pins import Pin
from .._system.interpreter import Interpreter


class Metadata(NamedTuple):
    requirements: tuple[str, ...]  # as in Requires-Dist, those of the extras included
    extras: tuple[str, ...]
    python: str
    licence: str


def parse(data: bytes) -> Metadata:
    fields = parse_email(data)[0]
    return Metadata(
        tuple(fields.get("requires_dist", ())),
        tuple(fields.get("provides_extra", ())),
        fields.get("requires_python", ""),
        fields.get("license_expression") or fields.get("license", "").partition("\n")[0],
    )


def of_tree(tree: trees.Files) -> Metadata:
    declared = project.read(tree)
    lines = list(declared.dependencies)
    for extra, more in declared.extras.items():
        for requirement, _, marker in (line.partition(";") for line in more):
            condition = f"({marker.strip()}) and " if marker else ""
            lines.append(f'{requirement}; {condition}extra == "{extra}"')
    return Metadata(tuple(lines), tuple(declared.extras), declared.python, declared.licence)


def of_pin(settings: Settings, pin: Pin, python: Interpreter) -> Metadata:
    """The pinned frontend's, with no compile."""
    patched = any("pyproject.toml" in patch.files() for patch in pin.patches)
    if pin.has_source or patched:
        return of_tree(content.patched(settings, pin, python))
    return parse(published.of_any_platform(settings, python, pin.version, pin.lock).metadata())
