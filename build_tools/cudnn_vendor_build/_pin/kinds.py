"""The four kinds of pin. Each says what it knows of its files, and how it moves."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from cudnn_vendor._settings import variable_for

from .. import _settings
from .._context import Context
from .._formats.records import Lock
from .._settings import Settings
from .._system import git, process, report, versions
from .._system.errors import COMMAND, SettingsError, SourceError
from . import checkouts, content, frontend_version, revisions
from .checkouts import Checkout
from .pins import ResolvedPin
from .trees import Tree


class ReleasePin(ResolvedPin):
    """The `version` setting: a published wheel."""

    needs_index = True

    @property
    def files_match_release(self) -> bool:
        return True

    def place(self) -> str:
        return "the published wheel"

    def source_tree(self, context: Context) -> Tree:
        return content.release_source(context, self).checkout.tree

    def moved_to(self, context: Context, target: str) -> ResolvedPin:
        _refuse_override("version")
        try:
            return ReleasePin(_settings.version(target))
        except ValueError:
            raise SettingsError(
                f"{target} is not a version",
                "`version` takes only a release. "
                "To pin a commit, use `revision` in its place.",
            ) from None

    def as_settings(self) -> dict[str, str]:
        return {"version": self.version}

    def as_locked(self, context: Context, lock: Lock) -> ResolvedPin:
        if lock.revision:  # The lock is that of another kind of pin.
            return self
        return replace(self, version=lock.version, lock=lock)

    def source_to_find(self, settings: Settings) -> str | None:
        if self.lock and self.lock.release_source:
            return None
        return f"the tag v{self.version} of {settings.repository}"

    def with_source_in(self, context: Context, lock: Lock) -> Lock:
        if not self.why_not_published_module():
            return lock
        fetched = content.release_source(context, replace(self, lock=lock))
        return lock._replace(
            release_commit=fetched.commit, release_source=fetched.checkout.digest
        )


class RevisionPin(ResolvedPin):
    """The `revision` setting: a tag or a commit, which is fetched into the cache."""

    has_source = True

    @classmethod
    def of_fetched(
        cls, fetched: revisions.FetchedRevision, revision: str
    ) -> "RevisionPin":
        """Return the pin of a revision that has just been fetched."""
        return cls(
            version=frontend_version.read(fetched.checkout.tree, revision),
            commit=fetched.commit,
            digest=fetched.checkout.digest,
            digest_without_python=fetched.checkout.digest_without_python,
            revision=revision,
        )

    @classmethod
    def of_lock(cls, lock: Lock) -> "RevisionPin":
        """Return the pin that a lock records, without fetching it."""
        return cls(lock.version, lock.commit, lock.source, lock.native, lock.revision)

    @property
    def edited(self) -> bool:
        return False

    @property
    def files_match_release(self) -> bool:
        return self.revision == f"v{self.version}" or super().files_match_release

    def place(self) -> str:
        return str(self.revision)

    def source_tree(self, context: Context) -> Tree:
        revision = str(self.revision)
        fetched = revisions.fetch_verified(context, revision, self.commit, self.digest)
        return fetched.checkout.tree

    def moved_to(self, context: Context, target: str) -> ResolvedPin:
        _refuse_override("revision")
        revision = as_revision(target)
        fetched = revisions.fetch(context, revision)
        moved = self.of_fetched(fetched, revision)
        if fetched.is_branch:  # A branch moves on, so its commit is pinned.
            moved = replace(moved, revision=fetched.commit)
        _warn_if_tag_misreports(target, moved.version)
        return moved

    def as_settings(self) -> dict[str, str]:
        return {"revision": str(self.revision)}

    def as_locked(self, context: Context, lock: Lock) -> ResolvedPin:
        if not lock.revision:  # The lock is that of another kind of pin.
            return self
        return replace(self.of_lock(lock), patches=self.patches, lock=lock)


@dataclass(frozen=True, kw_only=True)
class CheckoutPin(ResolvedPin):
    """A submodule, or a plain folder of the source."""

    has_source = True
    checkout: Checkout

    @classmethod
    def of(cls, checkout: Checkout, where: object) -> "CheckoutPin":
        """Return the pin of a checkout. `where` names it in a message."""
        return cls(
            version=frontend_version.read(checkout.tree, where),
            commit=checkout.commit,
            digest=checkout.digest,
            digest_without_python=checkout.digest_without_python,
            checkout=checkout,
        )

    @classmethod
    def of_commit(
        cls, context: Context, repository: Path, commit: str
    ) -> "CheckoutPin":
        """Return the pin of a commit, whose files are put in the cache."""
        offline = context.settings.offline
        copy = checkouts.exported(repository, commit, context.cache, offline=offline)
        return cls.of(copy, f"commit {commit:.12}")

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
        if self.edits is None:
            return super().edited
        return bool(self.edits)

    @property
    def files_match_release(self) -> bool:
        if super().files_match_release:
            return True
        return self.checkout.is_at_tag(self.version) and self._is_known_unedited

    @property
    def commit_matches_release(self) -> bool:
        if self.edits is None:  # git cannot tell how far the files are from it.
            return False
        if self.lock and self.lock.release and self.lock.commit == self.commit:
            return True
        return self.checkout.is_at_tag(self.version)

    @property
    def _is_known_unedited(self) -> bool:
        return self.edits is not None and not self.edits

    def place(self) -> str:
        return str(self.folder)

    def source_tree(self, context: Context) -> Tree:
        return self.checkout.tree

    def moved_to(self, context: Context, target: str) -> ResolvedPin:
        revision = as_revision(target)
        if not self.commit or self.edits is None:
            raise SourceError(
                f"git cannot move {self.folder}: "
                "git is missing, or sees no repository there",
                f"Replace its files with those of {revision}, and run `{COMMAND} pin`.",
            )
        if self.edits:
            raise SourceError(
                f"{self.folder} has uncommitted edits, such as {self.edits[0]}",
                "Save them as a patch, or stash them, and run the command again.",
            )
        name = f"refs/tags/{revision}" if _is_version(target) else revision
        offline = context.settings.offline
        commit = git.find_or_fetch(self.folder, name, offline=offline)
        moved = self._at_commit(context, commit)
        _warn_if_tag_misreports(target, moved.version)
        return moved

    def as_locked(self, context: Context, lock: Lock) -> ResolvedPin:
        if self.commit and lock.commit is not None and lock.commit != self.commit:
            return self._at_commit(context, lock.commit)
        return self

    def _at_commit(self, context: Context, commit: str) -> "CheckoutPin":
        """Return what the folder would hold at another commit. It is not changed."""
        folder = self.folder
        offline = context.settings.offline
        copy = checkouts.exported(
            folder, commit, context.cache, offline=offline, in_place_of=folder
        )
        return self.of(copy, f"commit {commit:.12}")

    def warn_unless_release(self) -> None:
        if self.edits:
            report.warn(
                "the lock records uncommitted edits, which others lack. "
                "Carry them as a patch."
            )
        elif self._is_known_unedited and not self.files_match_release:
            self._warn_of_untagged_commit()

    def _warn_of_untagged_commit(self) -> None:
        tag = f"v{self.version}"
        warning = f"no tag {tag} is at this commit, so the lock records no release."
        if not git.find_commit(self.folder, f"refs/tags/{tag}"):
            # `pin VERSION` would be wrong advice: that tag may hold other content.
            remote = git.remote(self.folder)
            fetch = ["git", "-C", str(self.folder), "fetch", "--tags", remote]
            command = process.pasteable(fetch)
            warning += f" If it is one, run `{command}`, and then `pin` again."
        report.warn(warning)


class LockPin(ResolvedPin):
    """The lock alone, which stands in for an empty checkout."""

    def place(self) -> str:
        return "the lock, as the checkout is empty"

    def source_tree(self, context: Context) -> Tree:
        raise SourceError(
            f"{self.why_not_published_module()}, so the published wheel cannot serve",
            "The frontend must be compiled. "
            f"Fill the submodule: `{COMMAND} install --init`.",
        )

    def moved_to(self, context: Context, target: str) -> ResolvedPin:
        raise SourceError(
            "the checkout is empty", f"Fill it: `{COMMAND} install --init`."
        )


def as_revision(target: str) -> str:
    """Return git's name for what the user typed. For a version, that is its tag."""
    if _is_version(target):
        return f"v{_settings.version(target)}"
    try:
        return _settings.revision(target)
    except ValueError:
        cause = f"{target!r} is neither a version nor a commit"
        raise SettingsError(cause, "Give one such as 1.23.0.") from None


def _is_version(target: str) -> bool:
    # A short commit that has only digits would pass for a version too.
    return "." in target and versions.is_valid(target)


def _warn_if_tag_misreports(target: str, version_in_files: str) -> None:
    if not _is_version(target):
        return
    if not versions.same(_settings.version(target), version_in_files):
        report.warn(f"the tag {as_revision(target)} calls itself {version_in_files}")


def _refuse_override(setting: str) -> None:
    variable = variable_for(setting)
    if os.environ.get(variable):
        raise SettingsError(
            f"{variable} would override the new pin", f"Unset {variable}."
        )
