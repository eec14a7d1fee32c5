"""Defects of releases that a framework may need to steer around."""

from __future__ import annotations

from . import _versions
from ._value import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._records import PatchRecord, Provenance


class Defect(Value):
    releases: str
    effect: str
    remedy: str
    headers: str | None = None  # only a module compiled with these cuDNN headers has it
    backends: str | None = None  # it shows only on these backends
    published: bool = True  # whether the published wheels have it


NEEDS_NEW_BACKEND = "needs-backend-9.22"

DEFECTS = {
    "experimental-recursion": Defect(
        releases=">=1.22.0,<=1.30.0",
        effect="reading cudnn.experimental raises RecursionError",
        remedy='use get_symbol("experimental"), or upgrade to 1.31.0 or later',
    ),
    "workspace-alloc-ignored": Defect(
        releases=">=1.15.0,<=1.30.0",
        effect="Graph(workspace_alloc=False) allocates anyway, and a forgotten workspace goes "
        "unreported",
        remedy="always pass a workspace, or upgrade to 1.31.0 or later",
    ),
    "probe-aborts-planning": Defect(
        releases=">=1.27.0,<=1.30.0",
        effect="an engine's device probe raises RuntimeError instead of declining, so no other "
        "plan is tried",
        remedy="upgrade to 1.31.0 or later",
    ),
    "teardown-use-after-free": Defect(
        releases="==1.31.0",
        effect="a process that captured a CUDA graph can crash at exit",
        remedy="upgrade to 1.32.0 or later, or patch get_cuda_symbol() and confirm with "
        "verify --teardown",
    ),
    "cudart-13-only": Defect(
        releases="==1.19.0",
        effect="no CUDA 12 runtime is found",
        remedy="use CUDA 13, or upgrade to 1.19.1 or later",
    ),
    NEEDS_NEW_BACKEND: Defect(
        releases="==1.23.0",
        effect="compiled with cuDNN headers of 9.22 or later, it builds no graph on an older "
        "backend",
        remedy="use a backend of 9.22 or later, or rebuild with an older `cudnn-headers`",
        headers=">=9.22",
        backends="<9.22",
        published=False,
    ),
    "override-shape-needs-9.21": Defect(
        releases=">=1.23.0,<=1.35.1",
        effect="compiled with cuDNN headers of 9.21 or later, as published, it builds no graph "
        "with is_override_shape_enabled on an older backend",
        remedy='use a backend of 9.21 or later, or compile it with cudnn-headers = "9.19"',
        headers=">=9.21",
        backends="<9.21",
    ),
}


def affecting(
    version: str,
    patches: tuple[PatchRecord, ...] = (),
    headers: str | None = None,
    backend: str | None = None,
) -> dict[str, Defect]:
    """A version's defects, less those that patches fix. With no `headers`, it is as published."""
    fixed = {name for patch in patches for name in patch.fixes}

    def applies(defect: Defect) -> bool:
        # Every published wheel has such a defect, so it counts only on a backend that shows it.
        if (
            defect.published
            and defect.backends
            and not (backend and _versions.satisfies(backend, defect.backends))
        ):
            return False
        if defect.headers and headers and _versions.is_valid(headers):
            return _versions.satisfies(headers, defect.headers)
        return defect.published

    return {
        name: defect
        for name, defect in DEFECTS.items()
        if name not in fixed and _versions.satisfies(version, defect.releases) and applies(defect)
    }


def of_build(
    version: str, built: Provenance | None, backend: str | None = None
) -> dict[str, Defect]:
    """The defects of one copy of a version."""
    if built is None:
        return affecting(version, backend=backend)
    return affecting(version, built.patches, built.module.cudnn, backend)
