"""A pinned frontend: its version, its patches, and what is known of its source."""

from __future__ import annotations

from typing import Literal, NamedTuple

from cudnn_vendor._core import DISTRIBUTION, Record

from .._system import disk, formats
from .._system.formats import BuildRecord, Lock, PatchRecord
from . import trees
from .applier import Patch
from .checkouts import Checkout


class Pin(NamedTuple):
    """`kind` says what pins it. It is "lock" where the lock stands in for an empty checkout."""

    kind: Literal["checkout", "lock", "revision", "version"]
    version: str
    patches: tuple[Patch, ...] = ()
    lock: Lock | None = None  # None too if it records another version
    commit: str | None = None
    digest: str | None = None  # of the unpatched source
    native: str | None = None
    checkout: Checkout | None = None
    revision: str | None = None
    accept: str | None = None

    @property
    def edits(self) -> list[str] | None:
        """The checkout's uncommitted changes, or None where git cannot tell."""
        return self.checkout.edits if self.checkout else None

    @property
    def edited(self) -> bool | None:
        if self.edits is not None or self.kind == "revision":
            return bool(self.edits)
        return self.digest != self.lock.source if self.lock else None

    @property
    def is_release(self) -> bool:
        """Whether the files, before patching, are provably those of a release."""
        if self.kind == "version" or self.revision == f"v{self.version}":
            return True
        if self.lock and self.lock.release and self.lock.source == self.digest:
            return True
        return bool(self.checkout and self.checkout.is_at_tag(self.version)) and self.edits == []

    @property
    def is_at_a_release(self) -> bool:
        """Whether the checkout's commit is provably a release's, whatever its known edits."""
        if not self.checkout or self.edits is None:
            return False
        locked = self.lock and self.lock.release and self.lock.commit == self.commit
        return locked or self.checkout.is_at_tag(self.version)

    @property
    def patch_records(self) -> tuple[PatchRecord, ...]:
        return tuple(patch.record for patch in self.patches)

    def why_not_published_module(self) -> str | None:
        """Why the published wheel's compiled module cannot stand for this source, if it cannot."""
        for patch in self.patches:
            for name in patch.files():
                if not trees.in_package(name):
                    kind = "a file outside cudnn/" if name.endswith(".py") else "native code"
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
        return self.version if not self.patches and self.is_release else self.local_version

    def requirement(self) -> str:
        """The line for a framework's dependencies."""
        return DISTRIBUTION + (self.accept or f"=={self.wanted_version}")

    def record(self, *, with_release: bool = True) -> Record:
        """The pin, to compare with. Learning if it is a release may take git."""
        return {
            "version": self.version,
            "commit": self.commit,
            "source": self.digest,
            "patches": formats.plain(self.patch_records),
            "release": self.is_release if with_release else None,
            "accept": self.accept,
        }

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


def local_version(version: str, digest: str | None, patches: tuple[PatchRecord, ...]) -> str:
    """Frameworks have published these in their metadata, so this must never change."""
    content = [digest or version, *(patch.sha256 for patch in patches)]
    return f"{version}+vendored.g{disk.digest_of(content)[:12]}"
