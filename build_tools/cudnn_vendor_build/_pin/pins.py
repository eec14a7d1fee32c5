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
    digest: str | None = None  # of the unpatched source
    native: str | None = None
    revision: str | None = None
    patches: tuple[Patch, ...] = ()
    lock: Lock | None = None  # None too if it records another version
    accept: str | None = None

    has_source: ClassVar[bool] = (
        False  # whether its files are the source, and not a wheel's
    )
    needs_index: ClassVar[bool] = False  # whether only an index can show that it exists

    @abstractmethod
    def place(self) -> str:
        """Where its files come from, for a message."""

    @abstractmethod
    def source(self, context: Context) -> trees.Tree:
        """All that a build needs, before patching."""

    @abstractmethod
    def move(
        self, context: Context, target: str
    ) -> tuple["ResolvedPin", dict[str, str]]:
        """The pin of this kind at another version or commit, and the settings that name it."""

    def as_locked(self, context: Context, lock: Lock) -> "ResolvedPin":
        """The pin as it was when a lock was written."""
        return self

    def with_source_in(self, context: Context, lock: Lock) -> Lock | None:
        """The lock with all that a build needs, or None if that cannot be had now."""
        return lock

    def warn_unless_release(self) -> None:
        """Say why the lock records no release, where the user may expect one."""
        return

    @property
    def folder(self) -> Path | None:
        """The user's own folder of its source."""
        return None

    @property
    def uncleaned(self) -> list[str]:
        """The hashes of package data that a wheel gets with other bytes than were digested."""
        return []

    @property
    def edits(self) -> list[str] | None:
        """The uncommitted changes, or None where git cannot tell."""
        return None

    @property
    def edited(self) -> bool | None:
        return self.digest != self.lock.source if self.lock else None

    @property
    def is_release(self) -> bool:
        """Whether the files, before patching, are provably those of a release."""
        return bool(self.lock and self.lock.release and self.lock.source == self.digest)

    @property
    def is_at_a_release(self) -> bool:
        """Whether its commit is provably a release's, whatever its known edits."""
        return False

    @property
    def patch_records(self) -> tuple[PatchRecord, ...]:
        return tuple(patch.record for patch in self.patches)

    def may_be_published(self, settings: Settings) -> bool:
        """Whether the project wants the published wheel's module, where that can serve."""
        return settings.prebuilt or not self.has_source

    def why_not_published_module(self) -> str | None:
        """Why the published wheel's compiled module cannot stand for this source, if it cannot."""
        for patch in self.patches:
            for name in patch.files():
                if not trees.in_package(name):
                    kind = (
                        "a file outside cudnn/"
                        if name.endswith(".py")
                        else "native code"
                    )
                    return f"the patch {patch.record.name} changes {kind} ({name})"
        lock = self.lock if self.lock and self.lock.release else None
        if self.is_release or (lock and lock.native == self.native):
            return None
        if native := [name for name in self.edits or () if not trees.in_package(name)]:
            return f"{native[0]} is edited"
        if self.is_at_a_release:
            return None
        return f"neither a tag v{self.version} nor the lock shows that the source is that release"

    @property
    def local_version(self) -> str:
        """The version of a wheel that we make. It is the same on every machine."""
        return local_version(self.version, self.digest, self.patch_records)

    @property
    def wanted_version(self) -> str:
        """The version that only the pinned frontend has."""
        return (
            self.version if not self.patches and self.is_release else self.local_version
        )

    def requirement(self) -> str:
        """The line for a framework's dependencies."""
        return DISTRIBUTION + (self.accept or f"=={self.wanted_version}")

    def build(self, *, with_release: bool = True) -> Build:
        """Return the pin in the form that is compared. Learning `release` may take git."""
        return Build(
            version=self.version,
            commit=self.commit,
            source=self.digest,
            patches=self.patch_records,
            release=self.is_release if with_release else None,
        )

    def build_record(self) -> BuildRecord:
        return BuildRecord(
            version=self.version,
            commit=self.commit,
            source=self.digest,
            patches=self.patch_records,
            release=self.is_release,
            requirement=self.requirement(),
            accept=self.accept,
        )

    def to_lock(self) -> Lock:
        """The lock for this source. What cannot be derived here is kept from the old one."""
        release, old = self.is_release, self.lock
        same = old if old and old.source == self.digest else None
        return Lock(
            version=self.version,
            commit=self.commit or (same.commit if same else None),
            release=release,
            source=self.digest,
            native=self.native,
            patches=self.patch_records,
            wheels=old.wheels if old and release else (),
            accept=self.accept,
            revision=self.revision,
            release_commit=same.release_commit if same else None,
            release_source=same.release_source if same else None,
        )


def local_version(
    version: str, digest: str | None, patches: tuple[PatchRecord, ...]
) -> str:
    """Frameworks have published these in their metadata, so this must never change."""
    content = [digest or version, *(patch.sha256 for patch in patches)]
    return f"{version}+vendored.g{disk.digest_of(content)[:12]}"
