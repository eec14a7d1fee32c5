"""How the frontend reaches a framework's users: its requirement, its headers and its record."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from cudnn_vendor._checkouts import is_checkout

from .._context import Context
from .._formats import records
from .._formats.records import BuildRecord
from .._installing import ensure, inspection
from .._pin import resolve
from .._pin.pins import ResolvedPin
from .._project import frontend_headers
from .._system import interpreter, own, report
from .._system.errors import COMMAND, SettingsError, SourceError, ToolchainError
from .dependencies import MAKE_DYNAMIC, Dependencies, Lines

_UNKNOWN = BuildRecord(
    version="unknown",
    commit=None,
    source=None,
    patches=(),
    release=False,
    requirement=None,
)


class Delivery:
    def __init__(self, context: Context, project: Path) -> None:
        self.context = context
        self.settings = context.settings
        self.project = project  # the folder of setup.py, which may lie below the root
        self.mode = self.settings.delivery
        if self.mode == "install" and own.is_isolated():
            self.mode = "depend"
            report.warn(
                "an isolated build cannot install the cuDNN frontend, so it only depends on it. "
                f"Run `{COMMAND} install` first, or build with --no-build-isolation."
            )

    @cached_property
    def pin(self) -> ResolvedPin:
        if (
            self.mode == "none"
        ):  # packagers put their own frontend in the checkout's place
            return resolve.resolve(
                self.context.with_settings(self.settings._replace(allow_unpinned=True)),
                describe=True,
            )
        return frontend_headers.pin_for_headers(self.context)

    def requirements(
        self, required: Lines, extras: Mapping[str, Lines] | None
    ) -> dict[str, object]:
        """The arguments of `setup()` that must change, given its requirements."""
        if self.mode == "none":
            return {}
        pin, found = self.pin, Dependencies(self.project, required, extras)
        if found.static and self.settings.delivery == "install":
            raise SettingsError(
                f'{found.pyproject.path} has static dependencies, but with delivery = "install" '
                "they must name the frontend only in isolated builds",
                MAKE_DYNAMIC,
            )
        if self.mode == "depend":
            return found.arguments(pin)
        # pip has chosen a wheel for any requirement before we run, and would put it over ours.
        if found.declared:
            raise SettingsError(
                f'with delivery = "install", the requirement `{found.declared[0]}` would make the '
                "installer replace the build",
                "Remove it from your dependencies.",
            )
        return {}

    @cached_property
    def include_dir(self) -> Path | None:
        """None leaves the headers to the compiler's own search."""
        checkout = self.settings.source
        if self.mode != "none" or (checkout and is_checkout(str(checkout))):
            return frontend_headers.include_dir(self.context, self.pin)
        installed = inspection.first_in(interpreter.inspect().path)
        return installed.site / "include" if installed else None

    def record(self) -> bytes:
        """The build record. With no delivery it has no requirement, and nothing is checked."""
        try:
            record = frontend_headers.build_record(self.context, self.pin)
        except (SettingsError, SourceError, ToolchainError):
            if self.mode != "none":  # packagers strip the checkout and the lock
                raise
            record = _UNKNOWN
        unchecked = record._replace(release=False, requirement=None, accept=None)
        return records.to_bytes(unchecked if self.mode == "none" else record)

    def install(self) -> None:
        if self.mode == "install":
            options = ensure.Options(in_build=True)
            ensure.run(
                self.context.with_python(interpreter.inspect()), self.pin, options
            )
            report.note(
                'This build does not require the frontend. Release with "depend".'
            )
