"""Accept the checkout or move the pin. On failure nothing has changed."""

from __future__ import annotations

import os
from pathlib import Path

from cudnn_vendor import _project

from .. import _settings
from .._host import pinfiles, transaction
from .._host.pyproject import SETTINGS, Pyproject
from .._index import published
from .._queue import rebase
from .._settings import Settings
from .._source import applier, git, lockfile, resolve, revisions, trees
from .._source.pins import Pin
from .._system import identity, process, report, versions
from .._system.errors import COMMAND, SettingsError, SourceError, failing_as
from .._system.formats import Lock


@failing_as(SourceError)
def run(settings: Settings, target: str | None = None, *, refreshing: bool = False) -> Lock:
    """Write the lock, for `target` if one is given. With `refreshing`, the patches follow."""
    if refreshing and not target:
        raise SettingsError("--refresh needs a new pin", "Name one, as in `pin 1.35.1 --refresh`.")
    settings = settings._replace(prebuilt=False)
    with transaction.transaction(settings) as changes:
        old = lockfile.read(settings.root)
        before = pinfiles.wanted_by(old, settings)
        host, rebased = Pyproject(settings.root / "pyproject.toml"), None
        if target:
            current = resolve.read(settings._replace(accept=None), old)
            before = before or pinfiles.wanted_by(current.to_lock(), settings)
            settings, new, tree = _destination(
                settings, current, published.latest(settings) if target == "latest" else target
            )
            if refreshing:
                rebased = rebase.run(settings, old, current, new, tree, target)
                settings = rebased.apply(settings, host, changes)
            elif tree is not None:  # try them before the checkout is touched
                applier.apply(tree, current.patches)
            if current.checkout:
                changes.move(current.checkout.folder, str(new.commit))
            else:
                host.set(SETTINGS, {new.kind: new.revision or new.version})
                old = new.to_lock() if new.revision else old  # so that a tag is fetched only once
        changes.write(host.changes())
        pin = resolve.read(settings, old)
        lock = pinfiles.write(settings, pin, before, changes)
        _update_gitlink(settings, pin)
    if rebased:
        rebased.finish(pin._replace(lock=lock))
    _warn(pin, before and versions.public(before.version))
    pinfiles.say_what_is_next(settings, changes)
    return lock


def _is_version(target: str) -> bool:
    return "." in target and versions.is_valid(target)


def _destination(
    settings: Settings, current: Pin, target: str
) -> tuple[Settings, Pin, trees.Tree | None]:
    """The settings and the source after the move. Of a `version` pin, no files are read."""
    if os.environ.get(name := _project.variable(current.kind)):
        raise SettingsError(f"{name} would override the new pin", f"Unset {name}.")
    try:
        version = _settings.version(target) if _is_version(target) or settings.version else None
        revision = f"v{version}" if version else _settings.revision(target)
    except ValueError:
        if settings.version:
            remedy = "`version` takes only a release. To pin a commit, use `revision` in its place."
            raise SettingsError(f"{target} is not a version", remedy) from None
        raise SettingsError(
            f"{target!r} is neither a version nor a commit", "Give one such as 1.23.0."
        ) from None
    if settings.version:
        return settings._replace(version=version), Pin("version", str(version)), None
    if current.checkout:
        commit = _find(current, current.checkout.folder, revision, bool(version), settings.offline)
        tree = git.files_at(current.checkout.folder, commit, settings.offline)
        new = Pin("checkout", trees.version(tree, f"commit {commit:.12}"), commit=commit)
    else:
        commit, fetched, is_branch = revisions.fetch(settings, revision)
        revision = commit if is_branch else revision  # a branch moves on
        new, tree = resolve.of_revision(revision, commit, fetched), fetched.tree
        settings = settings._replace(revision=revision)
    if version and not versions.same(version, new.version):
        report.warn(f"the tag {revision} calls itself {new.version}")
    return settings, new, tree


def _find(current: Pin, checkout: Path, target: str, is_tag: bool, offline: bool) -> str:
    if not current.commit or current.edits is None:
        raise SourceError(
            f"git cannot move {checkout}: git is missing, or does not accept it as a repository",
            f"Replace its files with those of {target}, and run `{COMMAND} pin`.",
        )
    if current.edits:
        raise SourceError(
            f"{checkout} has uncommitted edits, such as {current.edits[0]}",
            "Save them as a patch, or stash them, and run the command again.",
        )
    name = f"refs/tags/{target}" if is_tag else target
    if commit := git.find_commit(checkout, name):
        if git.find_commit(checkout, f"{name}@{{upstream}}") not in (None, commit):
            report.warn(
                f"the checkout's own {name} is taken, which differs from the remote's. "
                f"For that one, give {git.remote(checkout)}/{name}."
            )
        return commit
    with report.step(f"Fetching {target}"):
        refspec = f"{name}:{name}" if is_tag else name
        result = git.run(checkout, "fetch", "--", git.remote(checkout), refspec, offline=offline)
        if result.code == 0 and (commit := git.find_commit(checkout, "FETCH_HEAD")):
            return commit
        raise SourceError(
            f"{checkout} has no {name}, and it could not be fetched:{result.tail(3)}",
            "Check the spelling and your network. Not every published version has a tag; give a "
            "commit in full.",
        )


def _update_gitlink(settings: Settings, pin: Pin) -> None:
    link = pin.checkout and git.gitlink(settings.root, pin.checkout.folder)
    if pin.checkout and pin.commit and link and link != pin.commit:
        relative = os.path.relpath(pin.checkout.folder, settings.root)
        result = git.run(settings.root, "update-index", "--", relative)
        if result.code:
            raise SourceError(
                f"the gitlink could not be updated:{result.tail()}", "Fix that first."
            )


def _warn(pin: Pin, before: str | None) -> None:
    if pin.edits:
        report.warn("the lock records uncommitted edits, which others lack. Carry them as a patch.")
    if pin.checkout and pin.edits == [] and not pin.is_release:
        # `pin VERSION` would be wrong advice: that tag may hold other content.
        fetch = [
            "git",
            "-C",
            str(pin.checkout.folder),
            "fetch",
            "--tags",
            git.remote(pin.checkout.folder),
        ]
        has_tag = git.find_commit(pin.checkout.folder, f"refs/tags/v{pin.version}")
        advice = (
            ""
            if has_tag
            else f" If it is one, run `{process.pasteable(fetch)}`, and then `pin` again."
        )
        report.warn(
            f"no tag v{pin.version} is at this commit, so the lock records no release.{advice}"
        )
    if before and versions.satisfies(pin.version, f"<{before}"):
        report.warn(f"this moves the pin backwards, from {before} to {pin.version}")
    for name, defect in identity.defects(pin.version, pin.patch_records).items():
        report.warn(f"{pin.version} has the defect {name}: {defect['effect']}; {defect['remedy']}")
