"""What `init` leaves for the user to do, for the layout and the build backend of the project."""

import os
from collections.abc import Iterator

from cudnn_vendor import _files
from cudnn_vendor._records import BUILD_RECORD

from .._pin.pins import ResolvedPin
from .._settings import Settings
from .._system.errors import COMMAND
from . import find_requirements, shims, uv_project
from .pyproject import Pyproject


def next_steps(
    settings: Settings, host: Pyproject, pin: ResolvedPin, ours: str
) -> list[str]:
    """`ours` is the requirement for cudnn-vendor."""
    steps = [*_for_the_build(settings, host, pin, ours), *_for_the_shim(settings)]
    if uv_project.path(settings.root).exists():
        steps.append("Then run `uv sync`, and commit the result.")
    return steps


def _for_the_build(
    settings: Settings, host: Pyproject, pin: ResolvedPin, ours: str
) -> Iterator[str]:
    root, requires = settings.root, str(host.get("build-system", "requires"))
    backend = host.get("build-system", "build-backend") or "setuptools"
    # A project's own backend often wraps that of setuptools.
    wrapped = "setuptools" in requires and host.get("build-system", "backend-path")
    setuptools = "setuptools" in backend or wrapped
    script = (
        _files.read_text(root / "setup.py") if (root / "setup.py").is_file() else ""
    )
    hooks = setuptools and script and not (settings.record_in or settings.shim)
    if hooks and "setup_kwargs" not in script:
        yield (
            "In setup.py, wrap the arguments that you have:\n"
            "  from cudnn_vendor_build.hooks import setup_kwargs\n"
            "  setup(**setup_kwargs(...))"
        )
    declared = any(
        each.run_time or (len(each.path.parts) == 1 and each.kind != "mention")
        for each in find_requirements.find(settings)
    )
    if not hooks and "setup_kwargs" not in script and not declared:
        in_table = host.get("project", "dependencies") is not None
        listed = not in_table and (root / "requirements.txt").exists()
        place = (
            "requirements.txt" if listed else "setup.py" if script else "pyproject.toml"
        )
        yield f"In {place}, among your dependencies:\n  {pin.requirement()}"
    if setuptools and settings.record_in and BUILD_RECORD not in str(host.get("tool")):
        yield (
            "setuptools leaves data files out. In pyproject.toml, add:\n"
            f'  [tool.setuptools.package-data]\n  "*" = ["{BUILD_RECORD}"]'
        )
    if cmake := backend.startswith("scikit_build_core"):
        yield (
            "To compile against the pinned headers, in CMakeLists.txt:\n"
            "  find_package(cudnn_frontend CONFIG REQUIRED)\n"
            "  target_link_libraries(YOUR_TARGET PRIVATE cudnn_frontend::cudnn_frontend)"
        )
    if (hooks or cmake) and "cudnn-vendor" not in requires:
        yield f'In pyproject.toml, add to build-system.requires:\n  "{ours}"'


def _for_the_shim(settings: Settings) -> Iterator[str]:
    root = settings.root
    if settings.shim:
        first = settings.shim.with_name("__init__.py")
        if not first.is_file() or shims.MODULE not in _files.read_text(first):
            yield (
                f"In {os.path.relpath(first, root)}, "
                "with `packaging` among your dependencies:\n"
                f"  from .{shims.MODULE} import Frontend\n"
                "  frontend = Frontend(__file__)"
            )
        return
    found = (
        at.parent
        for top in ("src/*", "*")
        for at in sorted(root.glob(f"{top}/__init__.py"))
    )
    packages = [at for at in found if at.name not in ("build_tools", "test", "tests")]
    for package in [*settings.record_in, *packages][:1]:
        folder = os.path.relpath(package, root)
        yield f"To import the frontend through the shim, run:\n  {COMMAND} init --shim {folder}"
