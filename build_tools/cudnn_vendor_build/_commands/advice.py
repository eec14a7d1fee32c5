"""What `init` leaves for the user to do, for the build backend that the project has."""

from __future__ import annotations

import os

from cudnn_vendor import _records

from .._host import declarations, uvproject
from .._host.pyproject import Pyproject
from .._settings import Settings
from .._source.pinned import Source


def next_steps(settings: Settings, host: Pyproject, source: Source, ours: str) -> list[str]:
    """`ours` is the requirement for cudnn-vendor."""
    root = settings.root
    backend = host.get("build-system", "build-backend") or "setuptools"
    setuptools = backend.startswith("setuptools")
    script = _records.read_text(root / "setup.py") if (root / "setup.py").is_file() else None
    required = any("cudnn-vendor" in line for line in host.get("build-system", "requires") or ())
    requires = [] if required else [f'In pyproject.toml, add to build-system.requires:\n  "{ours}"']
    steps = []
    if setuptools and script is not None and not settings.record_in:
        if "setup_kwargs" not in script:
            steps.append(
                "In setup.py, wrap the arguments that you have:\n"
                "  from cudnn_vendor_build.hooks import setup_kwargs\n"
                "  setup(**setup_kwargs(...))"
            )
        steps += requires
    else:
        if not settings.record_in:
            steps.append(
                "For your users' installs to check the pin, run:\n"
                "  cudnn-vendor init --record-in PACKAGE_DIR"
            )
        if not any(each.path == host.path for each in declarations.find(settings)):
            steps.append(f'In pyproject.toml, among your dependencies:\n  "{source.requirement()}"')
        if (
            setuptools
            and settings.record_in
            and _records.BUILD_RECORD not in str(host.get("tool", "setuptools"))
        ):
            steps.append(
                "setuptools leaves data files out. In pyproject.toml, add:\n"
                f'  [tool.setuptools.package-data]\n  "*" = ["{_records.BUILD_RECORD}"]'
            )
    if backend.startswith("scikit_build_core"):
        steps += [
            "To compile against the pinned headers, in CMakeLists.txt:\n"
            "  find_package(cudnn_frontend CONFIG REQUIRED)\n"
            "  target_link_libraries(YOUR_TARGET PRIVATE cudnn_frontend::cudnn_frontend)",
            *requires,
        ]
    copy = settings.runtime_copy
    if copy and copy.name not in _records.read_text(copy.with_name("__init__.py")):
        steps.append(
            f"In {os.path.relpath(copy.parent, root)}/__init__.py, "
            "with `packaging` among your dependencies (on Python 3.10, `tomli` too):\n"
            f"  from .{copy.name} import Frontend\n  frontend = Frontend(__file__)"
        )
    elif not copy:
        steps.append(
            "To import the frontend through the shim, run:\n"
            "  cudnn-vendor init --copy-runtime PACKAGE_DIR"
        )
    if uvproject.path(root).exists():
        steps.append("Then run `uv sync`, and commit the result.")
    return steps
