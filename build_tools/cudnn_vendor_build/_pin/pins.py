"""A pinned frontend: its version, its patches, and what is known of its source."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from cudnn_vendor._records import DISTRIBUTION, Build, PatchRecord

from .._context import Context
from .._formats.records import BuildRecord, Lock
from .._settings import Settings
from .._system import disk
from . import trees
from .patch_files import Patch


@dataclass(frozen=True)
class ResolvedPin(ABC):
    """What every kind of pin has. The kinds are in `kinds.py`."""

    version: str
    commit: str | None = None
    # This is the digest of the source before it is patched.
    digest: str | None = None
    # This is the same, without the package's Python files: the lock's `native`.
    digest_without_python: str | None = None
    revision: str | None = None
    patches: tuple[Patch, ...] = ()
    # This is also None if the project's lock records another version.
    lock: Lock | None = None
    accept: str | None = None

    # This says whether its files are the whole source, and not only a wheel's.
    has_source: ClassVar[bool] = False
    # This says whether only an index can show that it exists.
    needs_index: ClassVar[bool] = False

    @abstractmethod
    def place(self) -> str:
        """Say where its files come from, for a message."""

    @abstractmethod
    def source_tree(self, context: Context) -> trees.Tree:
        """Return all the files that a build needs, before they are patched."""

    @abstractmethod
    def moved_to(self, context: Context, target: str) -> "ResolvedPin":
        """Return a pin of this kind at another version or commit, with no patches."""

    def as_settings(self) -> dict[str, str]:
        """Return the settings that say which version or commit is pinned."""
        return {}

    def as_locked(self, context: Context, lock: Lock) -> "ResolvedPin":
        """Return the pin as it was when a lock was written."""
        return self

    def with_source_in(self, context: Context, lock: Lock) -> Lock:
        """Return the lock with the source that a build needs, which may be fetched."""
        return lock

    def source_to_find(self, settings: Settings) -> str | None:
        """Say where its whole source should be, if that has not been found yet."""
        return None

    def warn_unless_release(self) -> None:
        """Say why the lock records no release, where the user may expect one."""
        return

    @property
    def folder(self) -> Path | None:
        """The user's own folder of its source."""
        return None

    @property
    def uncleaned(self) -> list[str]:
        """The hashes of package data that is built with other bytes than digested."""
        return []

    @property
    def edits(self) -> list[str] | None:
        """The files with uncommitted changes, or None where git cannot tell."""
        return None

    @property
    def edited(self) -> bool | None:
        """Whether its source was edited, or None if nothing can tell."""
        if not self.lock:
            return None
        return self.digest != self.lock.source

    @property
    def files_match_release(self) -> bool:
        """Whether its files, before they are patched, are provably a release's."""
        if not self.lock:
            return False
        return self.lock.release and self.lock.source == self.digest

    @property
    def commit_matches_release(self) -> bool:
        """Whether its commit is provably a release's. Its files may have edits."""
        return False

    @property
    def patch_records(self) -> tuple[PatchRecord, ...]:
        """Its patches, as the lock and the build record list them."""
        return tuple(patch.record for patch in self.patches)

    def may_be_published(self, settings: Settings) -> bool:
        """Return whether the project wants the published module, where it can serve."""
        return settings.prebuilt or not self.has_source

    def why_not_published_module(self) -> str | None:
        """Say why the published wheel's compiled module cannot serve, if it cannot."""
        return self._patch_outside_package() or self._doubt_about_native_source()

    def _patch_outside_package(self) -> str | None:
        for patch in self.patches:
            for name in patch.files():
                if self._can_be_repacked(name):
                    continue
                is_python = name.endswith(".py")
                kind = "a file outside cudnn/" if is_python else "native code"
                return f"the patch {patch.record.name} changes {kind} ({name})"
        return None

    def _can_be_repacked(self, name: str) -> bool:
        """Return whether a change to a file may leave the compiled module as it is."""
        # Only the whole source can show that the build does not read a document.
        return trees.in_package(name) or (self.has_source and trees.is_document(name))

    def _doubt_about_native_source(self) -> str | None:
        if self.files_match_release or self._native_files_match_release:
            return None
        # The release's commit proves nothing about a file that has been edited since.
        for name in self.edits or ():
            if not self._can_be_repacked(name):
                return f"{name} is edited"
        if self.commit_matches_release:
            return None
        return (
            f"neither a tag v{self.version} nor the lock shows "
            "that the source is that release"
        )

    @property
    def _native_files_match_release(self) -> bool:
        """Whether the lock shows that only Python files differ from the release."""
        if not self.lock or not self.lock.release:
            return False
        return self.lock.native == self.digest_without_python

    @property
    def local_version(self) -> str:
        """The version of a wheel that we make. It is the same on every machine."""
        return local_version(self.version, self.digest, self.patch_records)

    @property
    def wanted_version(self) -> str:
        """The version that only the pinned frontend has."""
        if not self.patches and self.files_match_release:
            return self.version
        return self.local_version

    def requirement(self) -> str:
        """Return the line for a framework's dependencies."""
        specifier = self.accept or f"=={self.wanted_version}"
        return DISTRIBUTION + specifier

    def build(self, *, with_release: bool = True) -> Build:
        """Return the pin in the form that is compared.

        Without `with_release`, that field stays unknown, which may spare a run of git.
        """
        return Build(
            version=self.version,
            commit=self.commit,
            source=self.digest,
            patches=self.patch_records,
            release=self.files_match_release if with_release else None,
        )

    def build_record(self) -> BuildRecord:
        """Return the record that a framework ships, to say what it was built with."""
        return BuildRecord(
            version=self.version,
            commit=self.commit,
            source=self.digest,
            patches=self.patch_records,
            release=self.files_match_release,
            requirement=self.requirement(),
            accept=self.accept,
        )

    def to_lock(self) -> Lock:
        """Return its lock. What cannot be derived here is kept from the old one."""
        lock = Lock(
            version=self.version,
            commit=self.commit,
            release=self.files_match_release,
            source=self.digest,
            native=self.digest_without_python,
            patches=self.patch_records,
            wheels=(),
            accept=self.accept,
            revision=self.revision,
        )
        old = self.lock
        if old and lock.release:
            lock = lock._replace(wheels=old.wheels)
        if old and old.source == self.digest:
            lock = lock._replace(
                commit=self.commit or old.commit,
                release_commit=old.release_commit,
                release_source=old.release_source,
            )
        return lock


def local_version(
    version: str, digest: str | None, patches: tuple[PatchRecord, ...]
) -> str:
    """Return the version of a build of some source and patches.

    Frameworks have published these in their metadata, so this must never change.
    """
    content = [digest or version]
    content += [patch.sha256 for patch in patches]
    return f"{version}+vendored.g{disk.digest_of(content)[:12]}"
