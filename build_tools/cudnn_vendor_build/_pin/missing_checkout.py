"""Fill an empty submodule, or say what to do about a folder that is no checkout."""

from pathlib import Path

from cudnn_vendor._checkouts import CHECKOUT_FILES, is_checkout

from .._formats.records import Lock
from .._settings import UPSTREAM, Settings
from .._system import git, process, report
from .._system.errors import COMMAND, SourceError
from . import frontend_version, lockfile, trees


def is_empty(folder: Path) -> bool:
    """Return whether a folder holds nothing that a build could use."""
    if not folder.is_dir():
        return True
    return not any(trees.is_input(path.name) for path in folder.iterdir())


def fill_empty_submodule(settings: Settings) -> None:
    """Check the submodule out, if the project has one and it is empty."""
    folder = settings.source
    if not folder or is_checkout(str(folder)):
        return
    if not is_empty(folder) or not git.gitlink(settings.root, folder):
        return  # git has nothing to offer, and `error_for` says what would help.
    command = git.init_command(settings.root, folder)
    with report.step("Fetching the submodule"):
        result = git.run(settings.root, *command, offline=settings.offline)
        if result.code:
            other_way = _advice_on_prebuilt(settings, lockfile.read(settings.root))
            raise SourceError(
                f"`git {process.pasteable(command)}` failed:{result.tail()}",
                f"Check your network, and the submodule's URL.{other_way}",
            )


def error_for(settings: Settings, folder: Path, lock: Lock | None) -> SourceError:
    """Return the error for a `source` folder that is not a checkout."""
    if is_empty(folder):
        remedy = _advice_on_filling(settings.root, folder, lock)
        remedy += _advice_on_prebuilt(settings, lock)
        return SourceError(f"the frontend's checkout {folder} is empty", remedy)
    missing = [name for name in CHECKOUT_FILES if not (folder / name).is_file()]
    return SourceError(
        f"{folder} is not a checkout of the cuDNN frontend: "
        f"it lacks {', '.join(missing)}",
        "Restore those files, "
        "or point the `source` setting at the checkout's top folder. "
        f"It may also be too old. {frontend_version.TOO_OLD}",
    )


def command_to_fill(root: Path, folder: Path) -> str:
    """Return the command that checks an empty submodule out, for the user to type."""
    return process.pasteable(["git", "-C", str(root), *git.init_command(root, folder)])


def _advice_on_filling(root: Path, folder: Path, lock: Lock | None) -> str:
    if git.gitlink(root, folder):
        return f"Run `{command_to_fill(root, folder)}`, or `{COMMAND} install --init`."
    return f"Unpack the frontend's source there, from {_download_url(lock)}"


def _download_url(lock: Lock | None) -> str:
    if lock and lock.commit:
        return f"{UPSTREAM}/archive/{lock.commit}.tar.gz"
    if lock and lock.release:
        return f"{UPSTREAM}/archive/v{lock.version}.tar.gz"
    return f"{UPSTREAM}/releases"


def _advice_on_prebuilt(settings: Settings, lock: Lock | None) -> str:
    """Return one more line for a remedy, or nothing."""
    if lock and lock.release:
        return (
            f"\nEvery command but `pin` can use the published {lock.version} wheel "
            "instead: pass --prebuilt, or set CUDNN_VENDOR_PREBUILT=1."
        )
    if settings.prebuilt:
        return "\nA published wheel can stand in only when the lock records a release."
    return ""
