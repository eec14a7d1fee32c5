"""Defects of published releases that a framework may need to steer around."""

from __future__ import annotations

from . import _versions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# id: (releases, effect, remedy)
DEFECTS = {
    "experimental-recursion": (
        ">=1.22.0,<=1.30.0",
        "reading cudnn.experimental raises RecursionError",
        'use get_symbol("experimental"), or upgrade to 1.31.0 or later',
    ),
    "workspace-alloc-ignored": (
        ">=1.15.0,<=1.30.0",
        "Graph(workspace_alloc=False) allocates anyway, and a forgotten workspace goes unreported",
        "always pass a workspace, or upgrade to 1.31.0 or later",
    ),
    "probe-aborts-planning": (
        ">=1.27.0,<=1.30.0",
        "an engine's device probe raises RuntimeError instead of declining, "
        "so no other plan is tried",
        "upgrade to 1.31.0 or later",
    ),
    "teardown-use-after-free": (
        "==1.31.0",
        "a process that captured a CUDA graph can crash at exit",
        "upgrade to 1.32.0 or later, or patch get_cuda_symbol() and confirm with verify --teardown",
    ),
    "cudart-13-only": (
        "==1.19.0",
        "no CUDA 12 runtime is found",
        "use CUDA 13, or upgrade to 1.19.1 or later",
    ),
}


def affecting(version: str, patches: Any = ()) -> list[dict[str, str]]:
    """The defects of a version, less those that its patch records declare fixed."""
    fixed = {defect for patch in patches for defect in patch["fixes"]}
    return [
        {"id": name, "releases": releases, "effect": effect, "remedy": remedy}
        for name, (releases, effect, remedy) in DEFECTS.items()
        if name not in fixed and _versions.satisfies(version, releases)
    ]
