"""What is pinned: the checkout; when that is empty, the lock; with no checkout, `version`."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any

from cudnn_vendor._project import CHECKOUT_FILES, COMMAND, DEFAULT_SOURCE, DISTRIBUTION, is_checkout

from .._settings import Settings
from .._system import disk, process, report
from .._system.errors import SettingsError, SourceError, failing_as
from . import git, lockfile, patching, trees

_UPSTREAM = "https://github.com/NVIDIA/cudnn-frontend"


class Source:
    """A pinned frontend. Without a `checkout`, it is a published release."""

    def __init__(
        self,
        version: str,
        patches: tuple[patching.Patch, ...],
        lock: lockfile.Lock | None,
        checkout: Path | None = None,
        pristine: trees.Files | None = None,
    ) -> None:
        self.version = version
        self.patches = patches
        self.lock = lock if lock and lock.version == version else None
        self.checkout = checkout
        self.pristine = pristine or {}
        self.digest: str | None
        self.native: str | None
        if checkout:
            self.commit = git.head(checkout)
            self.digest, self.native = trees.digests(self.pristine)
        elif self.lock:
            self.commit = self.lock.commit
            self.digest, self.native = self.lock.source, self.lock.native
        else:
            self.commit = self.digest = self.native = None

    @cached_property
    def files(self) -> trees.Files:
        """The checkout's files, patched."""
        files = patching.apply(self.pristine, self.patches)
        if self.patches and trees.version(files, "the patched frontend") != self.version:
            raise SourceError(
                f"the patches change the frontend's version from {self.version}",
                "Take that change out: a patched build gets a local version of its own.",
            )
        return files

    @cached_property
    def patched_native(self) -> str | None:
        if self.checkout and any(patch.native_files() for patch in self.patches):
            return trees.digests(self.files)[1]
        return self.native

    @cached_property
    def edits(self) -> list[str] | None:
        """The uncommitted changes, or None where git cannot tell."""
        if not self.checkout or not self.commit:
            return None
        return git.edits(self.checkout, self.commit, self.pristine)

    @property
    def edited(self) -> bool | None:
        if self.edits is not None:
            return bool(self.edits)
        return self.digest != self.lock.source if self.lock else None

    @cached_property
    def tagged(self) -> bool:
        # Some tags misreport their version, so the tag must name the tree's own.
        if not self.checkout or not self.commit:
            return False
        return git.is_tagged(self.checkout, self.commit, self.version)

    @property
    def is_release(self) -> bool:
        """Whether the files, before patching, are provably those of a release."""
        if not self.checkout:
            return self.lock is None or self.lock.release
        if self.lock and self.lock.release and self.lock.source == self.digest:
            return True
        return self.tagged and self.edits == []

    def why_not_published_module(self) -> str | None:
        """Why the published wheel's compiled module cannot stand for this source, if it cannot."""
        for patch in self.patches:
            if native := patch.native_files():
                kind = "a file outside cudnn/" if native[0].endswith(".py") else "native code"
                return f"the patch {patch.name} changes {kind} ({native[0]})"
        if self.is_release or (self.lock and self.lock.release and self.lock.native == self.native):
            return None
        if native := [name for name in self.edits or () if not trees.is_python(name)]:
            return f"{native[0]} is edited"
        if self.tagged and self.edits is not None:
            return None
        return f"neither a tag v{self.version} nor the lock shows that the checkout is that release"

    @property
    def local_version(self) -> str:
        """The version of a wheel that we make. It is the same on every machine."""
        content = [self.digest or self.version, *(patch.sha256 for patch in self.patches)]
        return f"{self.version}+vendored.g{disk.digest_of(content)[:12]}"

    def requirement(self) -> str:
        plain = self.is_release and not self.patches
        return f"{DISTRIBUTION}=={self.version if plain else self.local_version}"

    def record(self) -> dict[str, Any]:
        """The fields that the lock, the provenance and the build record share."""
        return {
            "version": self.version,
            "commit": self.commit,
            "source": self.digest,
            "patches": [patch.record() for patch in self.patches],
        }

    def to_lock(self) -> lockfile.Lock:
        release = self.is_release
        wheels = self.lock.wheels if self.lock and release else []
        lock = lockfile.Lock(**self.record(), release=release, native=self.native, wheels=wheels)
        if self.lock and not self.commit and self.lock.source == self.digest:
            return lock._replace(commit=self.lock.commit)
        return lock


def resolve(settings: Settings, *, init: bool = False, describe: bool = False) -> Source:
    """Read the pin, and refuse it if the gitlink or the lock disagrees.

    To `describe` the pin, the lock is enough when the checkout is empty.
    """
    with failing_as(SourceError):
        if init and settings.source and not is_checkout(str(settings.source)):
            _initialise(settings, settings.source)
        lock = lockfile.read(settings.root)
        source = read(settings, lock, describe)
        problem = _disagreement(settings, source, lock)
    if problem and not settings.allow_unpinned:
        raise SourceError(
            problem,
            f"To accept this, run `{COMMAND} pin`. To use it once, pass --allow-unpinned, "
            "or set CUDNN_VENDOR_ALLOW_UNPINNED=1." + _way_back(settings, source),
        )
    if problem:
        report.warn(problem)
    return source


def read(settings: Settings, lock: lockfile.Lock | None, describe: bool = False) -> Source:
    folder = settings.source
    if not folder and not settings.version:
        raise SettingsError(
            f"{settings.root} pins no cuDNN frontend: it has neither {DEFAULT_SOURCE} nor a "
            "`source` or `version` setting",
            f"Give the project's folder as --root, or set it up with `{COMMAND} init`.",
        )
    patches = patching.load(settings)
    if not folder:
        return Source(str(settings.version), patches, lock)
    if is_checkout(str(folder)):
        files = trees.read(folder)
        return Source(trees.version(files, folder), patches, lock, folder, files)
    if _is_empty(folder) and lock and (describe or (settings.prebuilt and lock.release)):
        return Source(lock.version, patches, lock)
    raise _not_a_checkout(settings, folder, lock)


def _is_empty(folder: Path) -> bool:
    return not folder.is_dir() or not any(trees.is_input(p.name) for p in folder.iterdir())


def _not_a_checkout(settings: Settings, folder: Path, lock: lockfile.Lock | None) -> SourceError:
    if not _is_empty(folder):
        missing = [name for name in CHECKOUT_FILES if not (folder / name).is_file()]
        return SourceError(
            f"{folder} is not a checkout of the cuDNN frontend: it lacks {', '.join(missing)}",
            "Restore those files, or point the `source` setting at the checkout's top folder.",
        )
    if git.gitlink(settings.root, folder):
        command = [
            "git",
            "-C",
            str(settings.root),
            *git.init_command(settings.root, folder, empty=True),
        ]
        remedy = f"Run `{process.pasteable(command)}`, or `{COMMAND} install --init`."
    else:
        remedy = f"Unpack the frontend's source there, from {_UPSTREAM}"
        remedy += f"/archive/{lock.commit or 'v' + lock.version}.tar.gz" if lock else "/releases"
    remedy += _or_published(settings, lock)
    return SourceError(f"the frontend's checkout {folder} is empty", remedy)


def _or_published(settings: Settings, lock: lockfile.Lock | None) -> str:
    if lock and lock.release:
        return (
            f"\nEvery command but `pin` can use the published {lock.version} wheel instead: pass "
            "--prebuilt, or set CUDNN_VENDOR_PREBUILT=1."
        )
    if settings.prebuilt:
        return "\nA published wheel can stand in only when the lock records a release."
    return ""


def _initialise(settings: Settings, folder: Path) -> None:
    if not _is_empty(folder) or not git.gitlink(settings.root, folder):
        return  # git has nothing to offer, and `read` says what would help
    command = git.init_command(settings.root, folder, empty=True)
    with report.step("Fetching the submodule"):
        result = git.run(settings.root, *command, offline=settings.offline)
        if result.code:
            raise SourceError(
                f"`git {process.pasteable(command)}` failed:{result.tail()}",
                "Check your network, and the submodule's URL."
                + _or_published(settings, lockfile.read(settings.root)),
            )


def _disagreement(settings: Settings, source: Source, lock: lockfile.Lock | None) -> str | None:
    if not settings.source:
        if lock and lock.version != source.version:
            return f"`version` is {source.version}, but the lock records {lock.version}"
        return None
    subject = f"the checkout {source.checkout}" if source.checkout else "the lock"
    guards = {
        "the gitlink": git.gitlink(settings.root, settings.source),
        "the lock": lock.commit if lock else None,
    }
    moved = [f"{name} records {at}" for name, at in guards.items() if at and at != source.commit]
    if source.commit and moved:
        return f"{subject} is at {source.commit} ({source.version}), but {' and '.join(moved)}"
    if lock and not (source.commit and lock.commit) and lock.source != source.digest:
        return (
            f"{subject} ({source.version}, content {source.digest!s:.12}) is not what the lock "
            f"records ({lock.version}, content {lock.source!s:.12})"
        )
    return None


def _way_back(settings: Settings, source: Source) -> str:
    link = source.checkout and git.gitlink(settings.root, source.checkout)
    if not source.checkout or link in (None, source.commit, git.CONFLICT):
        return ""
    command = git.init_command(settings.root, source.checkout, empty=False)
    return f"\nTo go back to the gitlink, run `git {process.pasteable(command)}`."
