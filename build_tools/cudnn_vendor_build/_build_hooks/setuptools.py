"""Add our steps to setuptools' commands, around whichever classes the framework uses.

They wrap `Distribution.run_command`, not `cmdclass`. So they also compose with commands that are
named in pyproject.toml or by a plugin, and that never call `super()`.
"""

from pathlib import Path
from typing import Any

from cudnn_vendor._records import BUILD_RECORD

from .._project import sdist
from .._system import disk, report
from .delivery import Delivery
from .rendering import rendering

_BUILDS = ("bdist_wheel", "editable_wheel", "develop", "install", "build_ext")


def distribution(delivery: Delivery, base: type | None) -> type:
    """A `distclass` that runs our steps, and then those of `base`."""
    from setuptools import Distribution

    parent: Any = base or Distribution
    installed = False

    class VendoredDistribution(parent):  # type: ignore[misc]
        def run_command(self, command: str) -> None:
            nonlocal installed
            with rendering():
                if command in _BUILDS and not installed:
                    installed = True
                    delivery.install()
                if command == "build_ext":
                    _add_headers(self.get_command_obj(command), delivery)
                if command == "sdist":
                    _add_sources(self.get_command_obj(command), delivery)
            super().run_command(command)
            if command == "build_py":
                with rendering():
                    _write_records(self.get_command_obj(command), delivery)

    return VendoredDistribution


def _add_headers(command: Any, delivery: Delivery) -> None:
    command.ensure_finalized()
    if folder := delivery.include_dir:
        for extension in command.extensions or ():
            if str(folder) not in extension.include_dirs:
                extension.include_dirs = [str(folder), *extension.include_dirs]
    # setuptools does not track headers, and would keep objects compiled against an earlier pin.
    record = delivery.record()
    stamp = Path(command.build_temp, BUILD_RECORD)
    if not stamp.exists() or stamp.read_bytes() != record:
        command.force = True
        stamp.unlink(
            missing_ok=True
        )  # a build that fails half way leaves objects of both pins
    run = command.run

    def run_and_stamp() -> None:
        run()
        disk.write(stamp, record)

    command.run = run_and_stamp


def _write_records(command: Any, delivery: Delivery) -> None:
    if getattr(command, "editable_mode", False):
        return  # the package is in its source checkout, which is the pin
    library = Path(command.build_lib)
    folders = {library.joinpath(*name.split(".")) for name in command.packages or ()}
    # A namespace package is shared with other distributions, so it must not get our record.
    packages = {folder for folder in folders if (folder / "__init__.py").exists()}
    for folder in packages:
        if packages.isdisjoint(folder.parents):
            disk.write(folder / BUILD_RECORD, delivery.record())
    if not packages:
        report.warn(
            "the project has no package, so nothing records its frontend for run time"
        )


def _add_sources(command: Any, delivery: Delivery) -> None:
    if delivery.mode == "none":
        return
    make = command.make_release_tree

    def make_release_tree(base: str, files: Any) -> None:
        make(base, files)
        with rendering():
            extra = sdist.files(delivery.context, delivery.pin, delivery.project)
            for name in (
                extra
            ):  # setuptools hard-links files, so writing would reach the originals
                Path(base, name).unlink(missing_ok=True)
            disk.write_tree(Path(base), extra)

    command.make_release_tree = make_release_tree
