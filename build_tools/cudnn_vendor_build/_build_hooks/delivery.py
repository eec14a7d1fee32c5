"""How the frontend reaches a framework's users: requirement, headers and record."""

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
from . import dependencies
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
    """What one build of a framework does about the frontend.

    Its mode is the `delivery` setting, as far as this build can follow it:
    - "depend": the framework requires the frontend.
    - "install": the build installs the frontend, and the framework does not require it.
    - "none": a packager provides the frontend, and nothing is checked.
    """

    def __init__(self, context: Context, project: Path) -> None:
        self.context = context
        self.project = project  # the folder of setup.py, which may lie below the root
        self.mode = context.settings.delivery
        if self.mode == "install" and own.is_isolated():
            self.mode = "depend"
            report.warn(
                "an isolated build cannot install the cuDNN frontend, "
                "so it only depends on it. "
                f"Run `{COMMAND} install` first, or build with --no-build-isolation."
            )

    @cached_property
    def pin(self) -> ResolvedPin:
        """The pin, which is resolved on first use."""
        if self.mode != "none":
            return frontend_headers.pin_for_headers(self.context)
        # Packagers put their own frontend in the checkout's place.
        settings = self.context.settings._replace(allow_unpinned=True)
        return resolve.resolve(self.context.with_settings(settings), describe=True)

    @cached_property
    def include_dir(self) -> Path | None:
        """The folder of the headers. None leaves them to the compiler's own search."""
        checkout = self.context.settings.source
        if self.mode != "none" or (checkout and is_checkout(str(checkout))):
            return frontend_headers.include_dir(self.context, self.pin)
        installed = inspection.first_in(interpreter.inspect().path)
        return installed.site / "include" if installed else None

    def requirements(
        self, required: Lines, extras: Mapping[str, Lines] | None
    ) -> dict[str, object]:
        """Return the arguments of `setup()` that must change, given these two."""
        if self.mode == "none":
            return {}
        pin = self.pin
        declared = dependencies.read(self.project, required, extras)
        if declared.is_static and self.context.settings.delivery == "install":
            raise SettingsError(
                f"{declared.pyproject} has static dependencies, "
                'but with delivery = "install" '
                "they must name the frontend only in isolated builds",
                MAKE_DYNAMIC,
            )
        if self.mode == "depend":
            return dependencies.pinned_arguments(declared, pin)
        _refuse_a_requirement(declared)
        return {}

    def record(self) -> bytes:
        """Return the build record, for the framework's packages."""
        if self.mode == "none":
            return records.to_bytes(self._unchecked_record())
        return records.to_bytes(frontend_headers.build_record(self.context, self.pin))

    def install(self) -> None:
        """Install the frontend for the Python that is building, if the mode says so."""
        if self.mode != "install":
            return
        context = self.context.with_python(interpreter.inspect())
        ensure.run(context, self.pin, ensure.Options(in_build=True))
        report.note('This build does not require the frontend. Release with "depend".')

    def _unchecked_record(self) -> BuildRecord:
        """Return a record with no requirement, for which the shim checks nothing."""
        try:
            record = frontend_headers.build_record(self.context, self.pin)
        except (SettingsError, SourceError, ToolchainError):
            return _UNKNOWN  # Packagers strip the checkout and the lock.
        return record._replace(release=False, requirement=None, accept=None)


def _refuse_a_requirement(declared: Dependencies) -> None:
    # pip has chosen a wheel for it before we run, and would put that over ours.
    if declared.required_frontends:
        raise SettingsError(
            'with delivery = "install", '
            f"the requirement `{declared.required_frontends[0]}` "
            "would make the installer replace the build",
            "Remove it from your dependencies.",
        )
