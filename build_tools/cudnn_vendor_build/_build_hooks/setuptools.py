"""Add our steps to setuptools' commands, around whichever classes the framework uses.

They wrap `Distribution.run_command`, not `cmdclass`. So they also compose with commands
that are named in pyproject.toml or by a plugin, and that never call `super()`.
"""

from pathlib import Path
from typing import Any

from cudnn_vendor._records import BUILD_RECORD

from .._project import sdist
from .._system import disk, report
from .delivery import Delivery
from .rendering import rendering

# The frontend is installed before the first of these that runs.
_BUILDING_COMMANDS = (
    "bdist_wheel",
    "editable_wheel",
    "develop",
    "install",
    "build_ext",
)


def distribution(delivery: Delivery, base: type | None) -> type:
    """Return a `distclass` that adds our steps to those of `base`."""
    # setuptools is optional, so importing our hooks must not need it.
    from setuptools import Distribution

    parent: Any = base or Distribution
    has_installed = False

    class VendoredDistribution(parent):  # type: ignore[misc]
        """The framework's own distribution, with our steps around its commands."""

        def run_command(self, command: str) -> None:
            """Run a command, and our steps before and after it."""
            nonlocal has_installed
            with rendering():
                if command in _BUILDING_COMMANDS and not has_installed:
                    has_installed = True
                    delivery.install()
                if command == "build_ext":
                    build_ext = self.get_command_obj(command)
                    build_ext.ensure_finalized()
                    _add_headers(build_ext, delivery)
                    _rebuild_if_pin_moved(build_ext, delivery.record())
                if command == "sdist":
                    _add_sources(self.get_command_obj(command), delivery)
            super().run_command(command)
            if command == "build_py":
                with rendering():
                    _write_records(self.get_command_obj(command), delivery)

    return VendoredDistribution


def _add_headers(build_ext: Any, delivery: Delivery) -> None:
    if delivery.include_dir is None:
        return
    folder = str(delivery.include_dir)
    for extension in build_ext.extensions or ():
        if folder not in extension.include_dirs:
            extension.include_dirs = [folder, *extension.include_dirs]


def _rebuild_if_pin_moved(build_ext: Any, record: bytes) -> None:
    """Force a compile unless a stamp shows that the objects are from this pin.

    setuptools does not track headers, and would keep the objects of an earlier pin.
    """
    stamp = Path(build_ext.build_temp, BUILD_RECORD)
    if not stamp.exists() or stamp.read_bytes() != record:
        build_ext.force = True
        # A build that fails half way leaves objects of both pins.
        stamp.unlink(missing_ok=True)
    original_run = build_ext.run

    def run_and_stamp() -> None:
        original_run()
        disk.write(stamp, record)

    build_ext.run = run_and_stamp


def _write_records(build_py: Any, delivery: Delivery) -> None:
    """Put the build record in each top-level package that was built."""
    if getattr(build_py, "editable_mode", False):
        return  # The package is in its source checkout, which is the pin.
    packages = _regular_packages(build_py)
    if not packages:
        report.warn(
            "the project has no package, so nothing records its frontend for run time"
        )
    for package in packages:
        is_top_level = packages.isdisjoint(package.parents)
        if is_top_level:
            disk.write(package / BUILD_RECORD, delivery.record())


def _regular_packages(build_py: Any) -> set[Path]:
    """Return the built packages' folders, less those that other distributions share."""
    folders = set()
    for name in build_py.packages or ():
        folder = Path(build_py.build_lib, *name.split("."))
        is_namespace = not (folder / "__init__.py").exists()
        if not is_namespace:
            folders.add(folder)
    return folders


def _add_sources(sdist_command: Any, delivery: Delivery) -> None:
    """Make the sdist carry the pin."""
    if delivery.mode == "none":
        return
    original_make_release_tree = sdist_command.make_release_tree

    def make_release_tree(base_dir: str, files: Any) -> None:
        original_make_release_tree(base_dir, files)
        with rendering():
            added = sdist.files(delivery.context, delivery.pin, delivery.project)
            # setuptools hard-links files, so writing to one would reach the original.
            for name in added:
                Path(base_dir, name).unlink(missing_ok=True)
            disk.write_tree(Path(base_dir), added)

    sdist_command.make_release_tree = make_release_tree
