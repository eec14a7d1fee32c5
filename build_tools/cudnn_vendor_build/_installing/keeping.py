"""Keep the files that no wheel explains, before an install replaces their folder.

A stray file stays where it is, if it is in nobody's way. Any other is copied to a
folder in the site. That is not in the cache, since a cache is pruned.
"""

import os
import shlex
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from cudnn_vendor._copies import EDITABLE
from cudnn_vendor._records import PROVENANCE

from .._context import Context
from .._formats.wheel_reader import Wheel
from .._system import disk, report
from .._system.errors import COMMAND
from . import hand_edits, old_copy
from .old_copy import OldCopy

# Python cannot import a folder whose name has a hyphen.
_KEPT = "cudnn-vendor-kept"
# This ends the name of a folder there that is needed only during the swap.
_SPARE = "-spare"
_NAMES_SHOWN = 10
_DIGITS_IN_NAME = 8
# A file whose name starts like this would be taken for a part of the new build.
_RESERVED = ("cudnn/_compiled_module", f"cudnn/{PROVENANCE}", f"cudnn/{EDITABLE}")


def keep(
    context: Context, old: OldCopy, names: list[str], wheel: Wheel, staged_site: Path
) -> list[str]:
    """Keep some files of the old copy, say where, and return those that stay."""
    of_others = old_copy.files_of_other_distributions(old.site)
    strays = _strays(old, names, of_others)
    staying = _in_nobodys_way(strays, wheel, staged_site)
    _carry_over(old.site, staying, staged_site, of_others)

    leaving = sorted(set(names) - set(staying))
    if leaving:
        folder = _set_aside(old.site, leaving)
        users_strays = [name for name in strays if name not in of_others]
        if patch := hand_edits.as_patch(context, old, leaving, users_strays, wheel):
            _offer_patch(folder, patch, wheel)
    return staying


@contextmanager
def spare_copy(site: Path, staying: list[str]) -> Iterator[None]:
    """Hold a copy of the files that stay, and delete it once the block has succeeded.

    A swap by two moves has a moment when they are only in the stage, which is deleted.
    """
    if not staying:
        yield
        return
    folder = site / _KEPT / f"{_name_by_content(site, staying)}{_SPARE}"
    _copy_all(site, staying, folder)
    yield
    _remove_spare(folder)


@contextmanager
def if_changed(site: Path, names: list[str]) -> Iterator[None]:
    """Keep some files, and say where, if the block changes or deletes any of them."""
    if not names:
        yield
        return
    before = {name: _content_digest(_path_of(site, name)) for name in names}
    folder = site / _KEPT / _name_by_content(site, names)
    spare = folder.with_name(f"{folder.name}{_SPARE}")
    _copy_all(site, names, spare)
    try:
        yield
    finally:
        if changed := [name for name in names if not _holds(site, name, before[name])]:
            shutil.copytree(spare, folder, symlinks=True, dirs_exist_ok=True)
            _say_where(folder, changed)
        _remove_spare(spare)


def _holds(site: Path, name: str, digest: str) -> bool:
    path = _path_of(site, name)
    return path.is_file() and _content_digest(path) == digest


def _remove_spare(folder: Path) -> None:
    disk.remove(folder)
    # This fails if anything else is kept.
    with suppress(OSError):
        folder.parent.rmdir()


def warn_of_spare_copies(site: Path) -> None:
    """Say where an install that did not finish has left the files that were to stay."""
    for folder in sorted(site.glob(f"{_KEPT}/*{_SPARE}")):
        names = [os.path.relpath(path, folder) for path in disk.files_in(folder)]
        report.warn(
            f"an earlier install was interrupted, so these files are kept in {folder}: "
            f"{_listed(names)}. Copy back any that you miss, and delete that folder."
        )


def _carry_over(
    site: Path, names: list[str], staged_site: Path, of_others: set[str]
) -> None:
    """Copy files into the new package, and name those that no distribution lists."""
    for name in names:
        _copy(site / name, staged_site / name)
    if unowned := [name for name in names if name not in of_others]:
        report.note(
            f"No wheel has these files, which stay in {site}: {_listed(unowned)}"
        )


def _strays(old: OldCopy, names: list[str], of_others: set[str]) -> list[str]:
    """Return the files in the package that are known not to be the frontend's."""
    in_package = [name for name in names if name.startswith("cudnn/")]
    unrecorded = [name for name in in_package if name not in old.recorded]
    if old.has_true_record:
        return unrecorded
    # With no RECORD to go by, any file may be left from another release.
    return [name for name in unrecorded if name in of_others]


def _in_nobodys_way(strays: list[str], wheel: Wheel, staged_site: Path) -> list[str]:
    """Return the strays that would neither replace nor hide a part of the wheel."""
    new_modules = {_without_extensions(name) for name in wheel.hashes}
    free = []
    for name in strays:
        module = _without_extensions(name)
        folders = [str(folder) for folder in PurePosixPath(name).parents]

        is_reserved = name.startswith(_RESERVED)
        is_named_as_module = module in new_modules
        is_named_as_package = (staged_site / module).is_dir()
        # The package `graph/` would hide the module `graph.py`.
        hides_a_module = any(folder in new_modules for folder in folders)
        is_below_a_file = any(folder in wheel.hashes for folder in folders)

        if is_reserved or is_named_as_module or is_named_as_package:
            continue
        if hides_a_module or is_below_a_file:
            continue
        free.append(name)
    return free


def _without_extensions(name: str) -> str:
    folder, file_name = os.path.split(name)
    return os.path.join(folder, file_name.partition(".")[0])


def _set_aside(site: Path, names: list[str]) -> Path:
    """Copy files to a folder that is named by their content, and return that folder."""
    folder = site / _KEPT / _name_by_content(site, names)
    _copy_all(site, names, folder)
    _say_where(folder, names)
    return folder


def _say_where(folder: Path, names: list[str]) -> None:
    report.warn(
        f"no wheel has these files as they were, so they are kept in {folder}: "
        f"{_listed(names)}"
    )


def _name_by_content(site: Path, names: list[str]) -> str:
    contents = {name: _content_digest(_path_of(site, name)) for name in names}
    return disk.digest_of(contents)[:_DIGITS_IN_NAME]


def _copy_all(site: Path, names: list[str], folder: Path) -> None:
    for name in names:
        path = _path_of(site, name)
        if name.startswith("../"):
            _copy(path, folder / "outside" / path.relative_to("/"))
        else:
            _copy(path, folder / name)


def _path_of(site: Path, name: str) -> Path:
    return Path(os.path.normpath(site / name))


def _content_digest(path: Path) -> str:
    return os.readlink(path) if path.is_symlink() else disk.sha256(path)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_symlink():
        target.unlink(missing_ok=True)
        target.symlink_to(os.readlink(source))
        return
    # An earlier install may have kept the only copy of the file at `target`. So it is
    # replaced in one step, and a kill cannot leave it cut short.
    disk.copy(source, target)
    shutil.copystat(source, target)


def _offer_patch(folder: Path, patch: bytes, wheel: Wheel) -> None:
    path = folder / f"by-hand-{folder.name}.patch"
    disk.write(path, patch)
    if hand_edits.fits(patch, wheel):
        report.warn(
            "the frontend was edited by hand. To carry that change, run "
            f"`{COMMAND} patch add {shlex.quote(str(path))}`, and install again."
        )
    else:
        report.warn(
            f"the frontend was edited by hand, as {path} shows. That does not apply to "
            "the pinned frontend. If you still need the change, run "
            f"`{COMMAND} patch edit by-hand`, and make it there."
        )


def _listed(names: Iterable[str]) -> str:
    ordered = sorted(names)
    text = ", ".join(ordered[:_NAMES_SHOWN])
    if len(ordered) > _NAMES_SHOWN:
        text += f", and {len(ordered) - _NAMES_SHOWN} more"
    return text
