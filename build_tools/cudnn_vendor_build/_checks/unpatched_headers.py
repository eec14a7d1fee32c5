"""Find build code that takes the frontend's headers from where no patch reaches."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .._pin import trees
from .._pin.pins import ResolvedPin
from .._project import find_requirements, text_search
from .._project.project_files import Format, ProjectFile
from .._settings import Settings
from .._system.errors import COMMAND
from .findings import Finding, problem


def findings(
    settings: Settings, pin: ResolvedPin, files: list[ProjectFile]
) -> Iterator[Finding]:
    """Yield a problem for each use of the plain source, if a patch changes a header."""
    patches = _names_of_header_patches(pin)
    if not patches:
        return
    for file in files:
        if file.format is Format.CMAKE and settings.source:
            yield from _uses_of_checkout(file, settings.source, settings.root)
        if file.format in (Format.CMAKE, Format.BAZEL):
            yield from _downloads(file, patches)


def _names_of_header_patches(pin: ResolvedPin) -> list[str]:
    return [
        os.path.basename(patch.record.name)
        for patch in pin.patches
        if any(map(trees.is_header, patch.files()))
    ]


def _uses_of_checkout(
    file: ProjectFile, checkout: Path, root: Path
) -> Iterator[Finding]:
    # Only the end of the checkout's path is sought, since its start may differ.
    folders = Path(os.path.relpath(checkout, root)).parts
    last_two = re.escape("/".join(folders[-2:]))
    pattern = re.compile(rf"(?<![\w-]){last_two}(?![\w.-])")

    code = text_search.without_cmake_comments(file.text)
    for number, line in enumerate(code.split("\n"), start=1):
        if pattern.search(line):
            yield _problem(f"{file.name}:{number} uses the checkout")


def _downloads(file: ProjectFile, patches: list[str]) -> Iterator[Finding]:
    code = text_search.without_cmake_comments(file.text)
    applies_them_itself = all(name in code for name in patches)
    if applies_them_itself:
        return
    for entry in find_requirements.frontend_entries(file):
        if entry.asked.is_source:
            yield _problem(f"{file.name}:{entry.line.number} downloads the source")


def _problem(use: str) -> Finding:
    return problem(
        "headers",
        f"{use}, whose headers lack the patches",
        "Use find_package(cudnn_frontend), "
        f"or the folder that `{COMMAND} headers` prints.",
    )
