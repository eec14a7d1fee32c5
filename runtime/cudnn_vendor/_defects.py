"""Defects of releases that a framework may need to steer around."""

from __future__ import annotations

from . import _versions

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The one defect that depends on how a release was compiled. Its published wheel is free of it.
NEEDS_NEW_BACKEND = "needs-backend-9.22"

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
    NEEDS_NEW_BACKEND: (
        "==1.23.0",
        "compiled with cuDNN headers of 9.22 or later, it builds no graph on an older backend",
        "use a backend of 9.22 or later, or rebuild with CUDNN_PATH at older headers",
    ),
}


def affecting(version: str, record: dict[str, Any] | None = None) -> list[dict[str, str]]:
    """The defects of a version, less those that a provenance or a lock shows to be absent."""
    record = record or {}
    fixed = {defect for patch in record.get("patches", ()) for defect in patch["fixes"]}
    headers = str(record.get("module", {}).get("cudnn"))
    if not (headers[:1].isdigit() and _versions.satisfies(headers, ">=9.22")):
        fixed.add(NEEDS_NEW_BACKEND)
    return [
        {"id": name, "releases": releases, "effect": effect, "remedy": remedy}
        for name, (releases, effect, remedy) in DEFECTS.items()
        if name not in fixed and _versions.satisfies(version, releases)
    ]
