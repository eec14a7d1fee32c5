"""What `init` leaves for the user to do, given the project's layout and backend."""

import os
from pathlib import Path

from packaging.specifiers import SpecifierSet

from cudnn_vendor import _files
from cudnn_vendor._records import BUILD_RECORD

from .._pin.pins import ResolvedPin
from .._settings import Settings
from .._system.errors import COMMAND
from . import find_requirements, shims, uv_project
from .pyproject import Pyproject

_NOT_THE_FRAMEWORK = ("build_tools", "test", "tests")

_CALL_THE_HOOKS = """\
In setup.py, wrap the arguments that you have:
  from cudnn_vendor_build.hooks import setup_kwargs
  setup(**setup_kwargs(...))"""

_SHIP_THE_RECORD = f"""\
setuptools leaves data files out. In pyproject.toml, add:
  [tool.setuptools.package-data]
  "*" = ["{BUILD_RECORD}"]"""

_FIND_THE_CMAKE_PACKAGE = """\
To compile against the pinned headers, in CMakeLists.txt:
  find_package(cudnn_frontend CONFIG REQUIRED)
  target_link_libraries(YOUR_TARGET PRIVATE cudnn_frontend::cudnn_frontend)"""


def next_steps(
    settings: Settings, host: Pyproject, pin: ResolvedPin, our_requirement: str
) -> list[str]:
    """Return each step as a paragraph. `our_requirement` is that for cudnn-vendor."""
    steps = _for_the_build(settings, host, pin, our_requirement)
    steps += _to_admit_the_pin(settings, pin)
    if settings.shim:
        steps += _to_import_the_shim(settings.root, settings.shim)
    else:
        steps += _to_add_the_shim(settings)
    if uv_project.path(settings.root).exists():
        steps.append("Then run `uv sync`, and commit the result.")
    return steps


def _for_the_build(
    settings: Settings, host: Pyproject, pin: ResolvedPin, our_requirement: str
) -> list[str]:
    setup_py = _text_if_any(settings.root / "setup.py")
    build_requires = str(host.get("build-system", "requires"))
    uses_setuptools = _uses_setuptools(host)
    uses_cmake = _backend_of(host).startswith("scikit_build_core")
    keeps_a_record = bool(settings.record_in or settings.shim)
    needs_hooks = uses_setuptools and bool(setup_py) and not keeps_a_record

    steps = []
    if "setup_kwargs" not in setup_py:
        if needs_hooks:
            steps.append(_CALL_THE_HOOKS)
        elif not _requires_frontend(settings):
            file = _file_for_dependencies(host, setup_py)
            steps.append(f"In {file}, among your dependencies:\n  {pin.requirement()}")
    ships_the_record = BUILD_RECORD in str(host.get("tool"))
    if uses_setuptools and settings.record_in and not ships_the_record:
        steps.append(_SHIP_THE_RECORD)
    if uses_cmake:
        steps.append(_FIND_THE_CMAKE_PACKAGE)
    if (needs_hooks or uses_cmake) and "cudnn-vendor" not in build_requires:
        steps.append(
            f'In pyproject.toml, add to build-system.requires:\n  "{our_requirement}"'
        )
    return steps


def _to_admit_the_pin(settings: Settings, pin: ResolvedPin) -> list[str]:
    steps = []
    for declaration in find_requirements.in_project(settings):
        if not declaration.run_time:
            continue
        specifier = SpecifierSet(declaration.value)
        if not specifier.contains(pin.wanted_version, prereleases=True):
            place = f"{declaration.path}:{declaration.line}"
            steps.append(
                f"{place} excludes the pin. Change it to:\n  {pin.requirement()}"
            )
    return steps


def _backend_of(host: Pyproject) -> str:
    return str(host.get("build-system", "build-backend") or "setuptools")


def _uses_setuptools(host: Pyproject) -> bool:
    if "setuptools" in _backend_of(host):
        return True
    # A project's own backend often wraps that of setuptools.
    has_own_backend = bool(host.get("build-system", "backend-path"))
    return has_own_backend and "setuptools" in str(host.get("build-system", "requires"))


def _requires_frontend(settings: Settings) -> bool:
    for declaration in find_requirements.in_project(settings):
        is_in_the_root = len(declaration.path.parts) == 1
        if declaration.run_time or (is_in_the_root and declaration.kind != "mention"):
            return True
    return False


def _file_for_dependencies(host: Pyproject, setup_py: str) -> str:
    has_table = host.get("project", "dependencies") is not None
    if not has_table and host.path.with_name("requirements.txt").exists():
        return "requirements.txt"
    if setup_py:
        return "setup.py"
    return "pyproject.toml"


def _to_import_the_shim(root: Path, shim: Path) -> list[str]:
    init_file = shim.with_name("__init__.py")
    if shims.MODULE in _text_if_any(init_file):
        return []
    return [
        f"In {os.path.relpath(init_file, root)}, "
        "with `packaging` among your dependencies:\n"
        f"  from .{shims.MODULE} import Frontend\n"
        "  frontend = Frontend(__file__)"
    ]


def _to_add_the_shim(settings: Settings) -> list[str]:
    package = _likely_package(settings)
    if package is None:
        return []
    return [
        "To import the frontend through the shim, run:\n"
        f"  {COMMAND} init --shim {os.path.relpath(package, settings.root)}"
    ]


def _likely_package(settings: Settings) -> Path | None:
    """Return the folder that seems to be the framework's own package."""
    if settings.record_in:
        return settings.record_in[0]
    for pattern in ("src/*/__init__.py", "*/__init__.py"):
        for init_file in sorted(settings.root.glob(pattern)):
            if init_file.parent.name not in _NOT_THE_FRAMEWORK:
                return init_file.parent
    return None


def _text_if_any(path: Path) -> str:
    return _files.read_text(path) if path.is_file() else ""
