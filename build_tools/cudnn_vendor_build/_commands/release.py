"""`release`: assemble a wheelhouse, which appears whole and verified, or not at all."""

import shutil
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._cache.cache import Cache
from .._context import Context
from .._pin import resolve
from .._pin.pins import ResolvedPin
from .._releasing import artifacts, manylinux, verify, wheelhouse
from .._settings import Settings
from .._system import disk, interpreter, report
from .._system.errors import (
    COMMAND,
    CudnnVendorError,
    SettingsError,
    SourceError,
    bullets,
    failing_as,
    first_few,
)
from .._system.interpreter import Interpreter
from .._wheels import obtain
from . import check
from ._front import Output, path_output, settings_of


def run(
    context: Context, folder: Path, pythons: list[Interpreter], added: list[Path]
) -> Path:
    """Make the folder, with a frontend for each Python and the `added` files."""
    settings = context.settings
    folder = folder.resolve()
    pin = resolve.resolve(context)

    _refuse_edited_source(pin)
    if not settings.allow_unpinned:
        _refuse_unpinned_source(settings, pin)
    _refuse_unreadable_files(added)
    if obtain.is_compiled(settings, pin):
        manylinux.check_tools()

    with _draft_of(folder, context.cache) as draft:
        _add_frontends(context, pin, pythons, draft)
        _add_files(added, draft)
        wheelhouse.write_index(draft)
        _verify(context, pin, pythons, draft)
    return folder


def main(arguments: Namespace) -> Output:
    """Run the command, and print the wheelhouse's folder."""
    settings = settings_of(arguments)
    # None stands for the usual interpreter.
    names = arguments.python or [None]
    pythons = [interpreter.target(name, settings.root) for name in names]
    added = [Path(path) for path in arguments.add]
    return path_output(run(Context(settings), Path(arguments.folder), pythons, added))


def _refuse_edited_source(pin: ResolvedPin) -> None:
    if not pin.edited:
        return
    edits = pin.edits or ["its content is not the lock's"]
    raise SourceError(
        f"the checkout has uncommitted edits ({first_few(edits)}), "
        "so nobody could rebuild this release",
        "Restore the checkout, and carry the change as a patch.",
    )


def _refuse_unpinned_source(settings: Settings, pin: ResolvedPin) -> None:
    if pin.folder and pin.edited is None:
        raise SourceError(
            "with neither git nor a lock, nothing shows that the checkout is unedited",
            f"Run `{COMMAND} pin`, or pass --allow-unpinned.",
        )
    for finding in check.of_pin(settings, pin):
        if finding.exit_code:
            raise SourceError(finding.text, finding.remedy)


def _refuse_unreadable_files(added: list[Path]) -> None:
    with failing_as(SettingsError, "Give --add the path of a wheel or an sdist."):
        for path in added:
            artifacts.read(path)


@contextmanager
def _draft_of(folder: Path, cache: Cache) -> Iterator[Path]:
    """Yield an empty folder, which becomes `folder` if nothing is raised."""
    draft = folder.with_name(f".{folder.name}.partial")
    with cache.mutex(f"release-{disk.digest_of(str(folder))[:16]}"):
        if folder.exists() and not _is_empty_folder(folder):
            remedy = "Remove it, or name another."
            raise SettingsError(f"{folder} exists, and is not empty", remedy)
        try:
            # A killed release may have left its draft.
            disk.remove(draft)
            draft.mkdir(parents=True)
            yield draft
            disk.move(draft, folder)
        finally:
            disk.remove(draft)


def _is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def _add_frontends(
    context: Context, pin: ResolvedPin, pythons: list[Interpreter], draft: Path
) -> None:
    one_for_each_abi = {python.suffix: python for python in pythons}
    for python in one_for_each_abi.values():
        wheel = obtain.to_share(context.with_python(python), pin)
        manylinux.copy_tagged(context.cache, wheel.path, draft)


def _add_files(added: list[Path], draft: Path) -> None:
    for path in added:
        copy = draft / path.name
        if copy.exists():
            raise SettingsError(f"{path.name} is given twice", "Leave one --add out.")
        shutil.copyfile(path, copy)


def _verify(
    context: Context, pin: ResolvedPin, pythons: list[Interpreter], draft: Path
) -> None:
    """Warn of what `verify` notes, and raise an error for all that it fails."""
    with report.step("Verifying the wheelhouse"):
        failures = []
        for finding in verify.run(context, pin, draft, pythons):
            if finding.status == "note":
                report.warn(f"{finding.text}. {finding.remedy}")
            if finding.exit_code:
                failures.append(f"{finding.topic}: {finding.text}. {finding.remedy}")
        if failures:
            cause = "the release fails verification:" + bullets(failures)
            raise CudnnVendorError(cause)
