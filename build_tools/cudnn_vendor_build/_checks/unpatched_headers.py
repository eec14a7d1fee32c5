"""Find CMake code that takes headers from the checkout, which patches never touch."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from .._pin import trees
from .._pin.pins import ResolvedPin
from .._project import text_search
from .._project.project_files import ProjectFile
from .._settings import Settings
from .._system.errors import COMMAND
from .findings import Finding, problem


def findings(
    settings: Settings, pin: ResolvedPin, files: list[ProjectFile]
) -> Iterator[Finding]:
    """Yield a problem for each use of the checkout, if a patch changes a header."""
    if not settings.source or not _patches_a_header(pin):
        return
    pattern = _pattern_for(settings.source, settings.root)
    for file in files:
        if not file.is_cmake:
            continue
        for match in text_search.outside_comments(pattern, file.text):
            place = f"{file.name}:{text_search.line_of(match).number}"
            yield problem(
                "headers",
                f"{place} uses the checkout, whose headers lack the patches",
                "Use find_package(cudnn_frontend), "
                f"or the folder that `{COMMAND} headers` prints.",
            )


def _patches_a_header(pin: ResolvedPin) -> bool:
    return any(trees.is_header(name) for patch in pin.patches for name in patch.files())


def _pattern_for(checkout: Path, root: Path) -> str:
    """Return a pattern for the end of the checkout's path, whose start may differ."""
    folders = Path(os.path.relpath(checkout, root)).parts
    last_two = re.escape("/".join(folders[-2:]))
    return rf"(?<![\w-]){last_two}(?![\w.-])"
