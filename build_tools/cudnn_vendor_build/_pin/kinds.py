"""The four kinds of pin. Each says what it knows of its files, and how it moves."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from cudnn_vendor._settings import variable_for

from .. import _settings
from .._context import Context
from .._formats.records import Lock
from .._system import git, process, report, versions
from .._system.errors import COMMAND, SettingsError, SourceError, ToolchainError
from . import content, revisions, trees
from .checkouts import Checkout, exported
from .pins import ResolvedPin
from .trees import Tree


class LockPin(ResolvedPin):
    """The lock alone, which stands in for an empty checkout."""

    def place(self) -> str:
        return "the lock, as the checkout is empty"

    def source(self, context: Context) -> Tree:
        raise SourceError(
            f"{self.why_not_published_module()}, so the published wheel cannot serve",
            f"The frontend must be compiled. Fill the submodule: `{COMMAND} install --init`.",
        )

    def move(self, context: Context, target: str) -> tuple[ResolvedPin, dict[str, str]]:
        raise SourceError(
            "the checkout is empty", f"Fill it: `{COMMAND} install --init`."
        )


class ReleasePin(ResolvedPin):
    """The `version` setting: a published wheel."""

    needs_index = True

    @property
    def is_release(self) -> bool:
        return True

    def place(self) -> str:
        return "the published wheel"

    def source(self, context: Context) -> Tree:
        return content.release(
            context,
            self,
        ).checkout.tree

    def move(self, context: Context, target: str) -> tuple[ResolvedPin, dict[str, str]]:
        _refuse_override("version")
        try:
            version = _settings.version(target)
        except ValueError:
            remedy = "`version` takes only a release. To pin a commit, use `revision` in its place."
            raise SettingsError(f"{target} is not a version", remedy) from None
        return ReleasePin(version), {"version": version}

    def as_locked(self, context: Context, lock: Lock) -> ResolvedPin:
        return self if lock.revision else replace(self, version=lock.version, lock=lock)

    def with_source_in(self, context: Context, lock: Lock) -> Lock | None:
        if not self.why_not_published_module():
            return lock
        try:
            commit, fetched, _ = content.release(context, replace(self, lock=lock))
        except (ToolchainError, revisions.UnknownRevisionError) as error:
            cause = f"a build will need the release's source, and {error.cause}"
            report.warn(f"{cause}\n{error.remedy}")
            return None
        return lock._replace(release_commit=commit, release_source=fetched.digest)


class RevisionPin(ResolvedPin):
    """The `revision` setting: a tag or a commit, which is fetched into the cache."""

    has_source = True

    @classmethod
    def fetch(
        cls, context: Context, revision: str, *, freeze: bool = False
    ) -> "RevisionPin":
        """With `freeze`, a branch is replaced by its commit, since a branch moves on."""
        commit, files, is_branch = revisions.fetch(context, revision)
        version = trees.version(files.tree, revision)
        name = commit if freeze and is_branch else revision
        return cls(version, commit, files.digest, files.native, name)

    @property
    def edited(self) -> bool:
        return False

    @property
    def is_release(self) -> bool:
        return self.revision == f"v{self.version}" or super().is_release

    def place(self) -> str:
        return str(self.revision)

    def source(self, context: Context) -> Tree:
        return revisions.locked(
            context, self.place(), self.commit, self.digest
        ).checkout.tree

    def move(self, context: Context, target: str) -> tuple[ResolvedPin, dict[str, str]]:
        _refuse_override("revision")
        new = self.fetch(context, as_revision(target), freeze=True)
        return _check_tag(new, target), {"revision": new.place()}

    def as_locked(self, context: Context, lock: Lock) -> ResolvedPin:
        known = lock.version, lock.commit, lock.source, lock.native, lock.revision
        return (
            RevisionPin(*known, patches=self.patches, lock=lock)
            if lock.revision
            else self
        )


@dataclass(frozen=True, kw_only=True)
class CheckoutPin(ResolvedPin):
    """A submodule, or a plain folder of the source."""

    has_source = True
    checkout: Checkout

    @classmethod
    def of(cls, found: Checkout, where: object) -> "CheckoutPin":
        version = trees.version(found.tree, where)
        return cls(version, found.commit, found.digest, found.native, checkout=found)

    @classmethod
    def of_commit(
        cls, context: Context, repository: Path, commit: str
    ) -> "CheckoutPin":
        found = exported(repository, commit, context.cache, context.settings.offline)
        found.commit, found.edits = commit, []
        return cls.of(found, f"commit {commit:.12}")

    @property
    def folder(self) -> Path:
        return self.checkout.folder

    @property
    def uncleaned(self) -> list[str]:
        return self.checkout.uncleaned

    @property
    def edits(self) -> list[str] | None:
        return self.checkout.edits

    @property
    def edited(self) -> bool | None:
        return super().edited if self.edits is None else bool(self.edits)

    @property
    def is_release(self) -> bool:
        return super().is_release or (
            self.checkout.is_at_tag(self.version) and self.edits == []
        )

    @property
    def is_at_a_release(self) -> bool:
        locked = self.lock and self.lock.release and self.lock.commit == self.commit
        return self.edits is not None and (
            locked or self.checkout.is_at_tag(self.version)
        )

    def place(self) -> str:
        return str(self.folder)

    def source(self, context: Context) -> Tree:
        return self.checkout.tree

    def move(self, context: Context, target: str) -> tuple[ResolvedPin, dict[str, str]]:
        revision = as_revision(target)
        if not self.commit or self.edits is None:
            raise SourceError(
                f"git cannot move {self.folder}: git is missing, or sees no repository there",
                f"Replace its files with those of {revision}, and run `{COMMAND} pin`.",
            )
        if self.edits:
            raise SourceError(
                f"{self.folder} has uncommitted edits, such as {self.edits[0]}",
                "Save them as a patch, or stash them, and run the command again.",
            )
        name = f"refs/tags/{revision}" if _is_version(target) else revision
        commit = git.find_or_fetch(self.folder, name, context.settings.offline)
        return _check_tag(self._at(context, commit), target), {}

    def as_locked(self, context: Context, lock: Lock) -> ResolvedPin:
        moved = self.commit and lock.commit not in (None, self.commit)
        return self._at(context, str(lock.commit)) if moved else self

    def _at(self, context: Context, commit: str) -> "CheckoutPin":
        """What the folder would hold at another commit. It is not changed."""
        pin = self.of_commit(context, self.folder, commit)
        pin.checkout.folder = self.folder
        return pin

    def warn_unless_release(self) -> None:
        if self.edits:
            report.warn(
                "the lock records uncommitted edits, which others lack. Carry them as a patch."
            )
        elif self.edits == [] and not self.is_release:
            # `pin VERSION` would be wrong advice: that tag may hold other content.
            fetch = [
                "git",
                "-C",
                str(self.folder),
                "fetch",
                "--tags",
                git.remote(self.folder),
            ]
            advice = f" If it is one, run `{process.pasteable(fetch)}`, and then `pin` again."
            has_tag = git.find_commit(self.folder, f"refs/tags/v{self.version}")
            cause = f"no tag v{self.version} is at this commit, so the lock records no release."
            report.warn(cause if has_tag else cause + advice)


def _refuse_override(setting: str) -> None:
    if os.environ.get(name := variable_for(setting)):
        raise SettingsError(f"{name} would override the new pin", f"Unset {name}.")


def _is_version(target: str) -> bool:
    return "." in target and versions.is_valid(target)


def as_revision(target: str) -> str:
    if _is_version(target):
        return f"v{_settings.version(target)}"
    try:
        return _settings.revision(target)
    except ValueError:
        cause = f"{target!r} is neither a version nor a commit"
        raise SettingsError(cause, "Give one such as 1.23.0.") from None


def _check_tag(pin: ResolvedPin, target: str) -> ResolvedPin:
    if _is_version(target) and not versions.same(
        _settings.version(target), pin.version
    ):
        report.warn(f"the tag {as_revision(target)} calls itself {pin.version}")
    return pin
