"""Accept the checkout or move the pin, and write the lock. On failure nothing has changed."""

from __future__ import annotations

import os
import re
from contextlib import ExitStack
from pathlib import Path

from cudnn_vendor import _defects, _project, _versions

from .. import _settings
from .._settings import Settings
from .._source import git, lockfile, patching, pinned, trees
from .._source.lockfile import Lock
from .._source.pinned import Source
from .._store.cache import Cache
from .._system import disk, interpreter, report
from .._system.errors import SettingsError, SourceError, ToolchainError, failing_as
from .._wheel import published


@failing_as(SourceError)
def run(settings: Settings, target: str | None = None) -> Lock:
    cache = Cache(settings)
    with cache.lock(f"project-{disk.digest_of(str(settings.root))[:16]}"), ExitStack() as undo:
        old = lockfile.read(settings.root)
        before = old.version if old else settings.version
        if target and settings.source:
            current = pinned.read(settings._replace(prebuilt=False), old)
            before = before or current.version
            _move_checkout(settings, current, target, undo)
        elif target:
            settings = settings._replace(version=_as_version(target))
        source = pinned.read(settings._replace(prebuilt=False), old)
        lock = _with_hashes(settings, cache, source)
        _try_patches(settings, cache, source, lock)

        if target and not settings.source:
            from .._host import pyproject

            path = settings.root / "pyproject.toml"
            _replace(path, pyproject.with_settings(path, {"version": source.version}), undo)
        _replace(lockfile.path(settings.root), lock.encode(), undo)
        _update_gitlink(settings, source)
        undo.pop_all()
    _warn(source, before)
    return lock


def _as_version(target: str) -> str:
    if os.environ.get(name := _project.variable("version")):
        raise SettingsError(f"{name} would override the new pin", f"Unset {name}.")
    try:
        return _settings.version(target)
    except ValueError:
        raise SettingsError(
            f"{target} is not a version", "With no checkout, only a release can be pinned."
        ) from None


def _replace(path: Path, data: bytes, undo: ExitStack) -> None:
    old = path.read_bytes() if path.exists() else None
    if old != data:
        disk.write(path, data)
        undo.callback(lambda: path.unlink() if old is None else disk.write(path, old))


def _move_checkout(settings: Settings, current: Source, target: str, undo: ExitStack) -> None:
    checkout = current.checkout
    if not checkout or not current.commit or current.edits is None:
        raise SourceError(
            f"git cannot move {checkout}: git is missing, or does not accept it as a repository",
            f"Replace its files with those of {target}, and run `{_project.COMMAND} pin`.",
        )
    if current.edits:
        raise SourceError(
            f"{checkout} has uncommitted edits, such as {current.edits[0]}",
            "Save them as a patch, or stash them, and run the command again.",
        )
    commit = _find(checkout, target, settings.offline)
    # Everything that can be known beforehand is tried before the checkout is touched.
    files = git.files_at(checkout, commit, settings.offline)
    version = trees.version(files, f"commit {commit:.12}")
    patching.apply(files, current.patches)
    if "." in target and _versions.is_valid(target) and not _versions.same(target, version):
        report.warn(f"the tag v{target.lstrip('v')} calls itself {version}")

    branch = git.run(checkout, "symbolic-ref", "--quiet", "--short", "HEAD").text.strip()
    undo.callback(git.run, checkout, "checkout", "--quiet", branch or current.commit, "--")
    result = git.run(checkout, "checkout", "--quiet", "--detach", commit)
    if result.code:
        raise SourceError(f"git could not check out {target}:{result.tail()}", "Fix that first.")


def _find(checkout: Path, target: str, offline: bool) -> str:
    if not re.fullmatch(r"\w[\w./+-]*", target):
        raise SettingsError(
            f"{target!r} is neither a version nor a commit", "Give one such as 1.23.0."
        )
    name = refspec = target
    if "." in target and _versions.is_valid(target):
        name = f"refs/tags/v{_settings.version(target)}"
        refspec = f"{name}:{name}"
    if commit := git.find_commit(checkout, name):
        if git.find_commit(checkout, f"{name}@{{upstream}}") not in (None, commit):
            report.warn(
                f"the checkout's own {name} is taken, which differs from the remote's. "
                f"For that one, give {git.remote(checkout)}/{name}."
            )
        return commit
    with report.step(f"Fetching {target}"):
        result = git.run(checkout, "fetch", git.remote(checkout), refspec, offline=offline)
        if result.code == 0 and (commit := git.find_commit(checkout, "FETCH_HEAD")):
            return commit
        raise SourceError(
            f"{checkout} has no {name}, and it could not be fetched:{result.tail(3)}",
            "Check the spelling and your network. Not every published version has a tag; give a "
            "commit in full.",
        )


def _with_hashes(settings: Settings, cache: Cache, source: Source) -> Lock:
    lock = source.to_lock()
    if not lock.release:
        return lock
    try:
        if settings.offline:
            raise ToolchainError("--offline was given")
        return lock._replace(wheels=published.hashes(cache, interpreter.inspect(), lock.version))
    except ToolchainError as error:
        if not source.checkout and not settings.offline:
            raise
        if not lock.wheels:
            report.warn(f"the lock has no hashes of published wheels: {error.cause}")
        return lock


def _try_patches(settings: Settings, cache: Cache, source: Source, lock: Lock) -> None:
    if source.checkout:
        _ = source.files
    elif source.patches:
        pinned = Source(source.version, source.patches, lock)
        wheel = published.pinned(cache, interpreter.inspect(), pinned, settings.offline)
        published.tree(wheel, pinned)


def _update_gitlink(settings: Settings, source: Source) -> None:
    link = source.checkout and git.gitlink(settings.root, source.checkout)
    if source.checkout and source.commit and link and link != source.commit:
        relative = os.path.relpath(source.checkout, settings.root)
        result = git.run(settings.root, "update-index", "--", relative)
        if result.code:
            raise SourceError(
                f"the gitlink could not be updated:{result.tail()}", "Fix that first."
            )


def _warn(source: Source, before: str | None) -> None:
    if source.edits:
        report.warn("the lock records uncommitted edits, which others lack. Carry them as a patch.")
    if source.checkout and source.edits == [] and not source.is_release:
        report.warn(
            f"no tag v{source.version} is at this commit, so the lock records no release. "
            f"If it is one, `{_project.COMMAND} pin {source.version}` fetches the tag."
        )
    if before and _versions.satisfies(source.version, f"<{before}"):
        report.warn(f"this moves the pin backwards, from {before} to {source.version}")
    for defect in _defects.affecting(source.version, source.record()):
        report.warn(
            "{version} has the defect {id}: {effect}; {remedy}".format(
                version=source.version, **defect
            )
        )
