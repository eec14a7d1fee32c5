"""The known defects of the frontend's releases."""

from functools import lru_cache
from typing import NamedTuple

from ._errors import CACHE_SIZE
from ._records import Build
from ._versions import satisfies


class Defect(NamedTuple):
    """A defect, and the conditions under which it shows."""

    id: str
    releases: str
    effect: str
    remedy: str
    backends: str | None = None  # It shows only on these backends.
    cudnn_headers: str | None = None  # It shows only if compiled against these.
    in_published_wheels: bool = True  # whether NVIDIA compiled against such headers


NEEDS_NEW_BACKEND = Defect(
    id="needs-backend-9.22",
    releases="==1.23.0",
    effect="it builds no graph on a backend before 9.22",
    remedy='use backend 9.22 or later, or compile with `cudnn-headers = "9.21"`',
    backends="<9.22",
    cudnn_headers=">=9.22",
    in_published_wheels=False,
)

DEFECTS = (
    Defect(
        id="experimental-recursion",
        releases=">=1.22.0,<=1.30.0",
        effect="reading cudnn.experimental raises RecursionError",
        remedy="use frontend 1.31.0 or later",
    ),
    Defect(
        id="workspace-alloc-ignored",
        releases=">=1.15.0,<=1.30.0",
        effect="Graph(workspace_alloc=False) allocates anyway",
        remedy="use frontend 1.31.0 or later",
    ),
    Defect(
        id="probe-aborts-planning",
        releases=">=1.27.0,<=1.30.0",
        effect="an engine's device probe raises, so no other plan is tried",
        remedy="use frontend 1.31.0 or later",
    ),
    Defect(
        id="teardown-use-after-free",
        releases="==1.31.0",
        effect="a process that captured a CUDA graph can crash at exit",
        remedy="use frontend 1.32.0 or later",
    ),
    Defect(
        id="replay-after-free",
        releases="<=1.30.0",
        effect="a CUDA graph crashes once the graph that it captured is freed",
        remedy="use frontend 1.31.0 or later",
    ),
    Defect(
        id="cudart-13-only",
        releases="==1.19.0",
        effect="no CUDA 12 runtime is found",
        remedy="use a frontend later than 1.19.0",
    ),
    NEEDS_NEW_BACKEND,
    Defect(
        id="backward-needs-9.22",
        releases=">=1.24.0,<=1.26.0",
        effect="sdpa_backward builds no graph",
        remedy="use frontend 1.27.0 or later, or backend 9.22 or later",
        backends="<9.22",
        cudnn_headers=">=9.22",
    ),
    Defect(
        id="stats-layout-refused",
        releases="==1.28.0",
        effect="sdpa refuses statistics that are not packed as BHS",
        remedy="use frontend 1.29.0 or later, or backend 9.26 or later",
        backends="<9.26",
    ),
    Defect(
        id="override-shape-needs-9.21",
        releases=">=1.23.0,<=1.35.1",
        effect="is_override_shape_enabled builds no graph",
        remedy="use backend 9.21 or later, or compile against older `cudnn-headers`",
        backends="<9.21",
        cudnn_headers=">=9.21",
    ),
)
DEFECT_IDS = tuple(defect.id for defect in DEFECTS)


@lru_cache(CACHE_SIZE)
def defects_of(build: Build, backend: str | None = None) -> tuple[Defect, ...]:
    """Return the defects that a build shows on a backend, and does not patch."""
    fixed = {name for patch in build.patches for name in patch.fixes}
    return tuple(
        defect
        for defect in DEFECTS
        if defect.id not in fixed and _shows(defect, build, backend)
    )


def _shows(defect: Defect, build: Build, backend: str | None) -> bool:
    if not satisfies(build.version, defect.releases):
        return False
    if defect.backends and not (backend and satisfies(backend, defect.backends)):
        return False
    if defect.cudnn_headers is None:
        return True
    if build.cudnn_headers is None:
        return defect.in_published_wheels  # A build that does not say is taken for one.
    return satisfies(build.cudnn_headers, defect.cudnn_headers)
