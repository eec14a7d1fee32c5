"""Get the pinned frontend's wheel the cheapest way: published, cached, repacked, or compiled."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cudnn_vendor._project import COMMAND
from cudnn_vendor._records import UnreadableError

from .._compile import cudnn, keys
from .._settings import Settings
from .._source import trees
from .._source.pinned import Source
from .._store import wheelfile
from .._store.cache import Cache
from .._store.remote import Remote
from .._system import disk, report
from .._system.errors import BuildError, ToolchainError, failing_as
from .._system.interpreter import Interpreter
from . import published, repack

if TYPE_CHECKING:
    from .._compile.assemble import Toolchain


def export(
    settings: Settings, source: Source, python: Interpreter, directory: str | os.PathLike[str]
) -> Path:
    with failing_as(BuildError, "Name a folder that can be written to."):
        Path(directory).mkdir(parents=True, exist_ok=True)  # before the slow part
    wheel = obtain(settings, source, python)
    copy = Path(directory, wheel.name).absolute()
    disk.write(copy, wheel.read_bytes())
    return copy


@failing_as(BuildError)
def obtain(settings: Settings, source: Source, python: Interpreter) -> Path:
    """The wheel, in the cache."""
    _say_what_differs(source)
    if settings.push and not settings.remote_cache:
        report.warn("nothing is pushed, since no `remote-cache` is set")
    job = _Job(settings, source, python)
    if settings.prebuilt or not source.checkout:
        obstacle = source.why_not_published_module()
        if obstacle and not source.checkout:
            raise published.needs_checkout(obstacle)
        try:
            if not obstacle:
                return job.published()
        except ToolchainError as error:
            if not source.checkout:
                raise
            obstacle = error.cause
        report.note(f"The published wheel cannot be used, so it is built: {obstacle}")
    return job.built()


def _say_what_differs(source: Source) -> None:
    if source.edited:
        names = source.edits or ["its content is not the lock's"]
        more = f", and {len(names) - 3} more" if len(names) > 3 else ""
        report.warn(f"the checkout's uncommitted edits are built: {', '.join(names[:3])}{more}")
    if source.lock and source.lock.patches != source.record()["patches"]:
        report.warn(f"the patches are not those that the lock records. Run `{COMMAND} pin`.")


class _Job:
    def __init__(self, settings: Settings, source: Source, python: Interpreter) -> None:
        self.settings, self.source, self.python = settings, source, python
        self.cache = Cache(settings)
        self.key = keys.compute(source, python, settings.profile)
        # One content can come from several commits, and a wheel's provenance names its own.
        self.stamp = disk.digest_of([self.key.whole, source.record(), source.edited])[:16]
        remote = Remote(settings.remote_cache) if settings.remote_cache else None
        self.remote = remote if remote and (remote.is_folder or not settings.offline) else None

    def published(self) -> Path:
        source = self.source
        wheel = published.pinned(self.cache, self.python, source, self.settings.offline)
        if source.checkout:
            self._refuse_other_files(wheel)
        if self.remote and self.settings.push:
            report.warn("nothing is pushed: the remote cache holds only modules that we compile")
        if source.is_release and not source.patches:
            return wheel
        name = f"published-{self.stamp}"
        with self.cache.lock(f"wheels-{name}"):
            if folder := self.cache.get("wheels", name):
                return next(folder.glob("*.whl"))
            tree = source.files if source.checkout else published.tree(wheel, source)
            module = {"origin": "published", "wheel": wheel.name, "sha256": disk.sha256(wheel)}
            return self._repack(name, wheelfile.read(wheel), tree, module)

    def _refuse_other_files(self, wheel: Path) -> None:
        """Equal files would prove nothing, but unequal ones disprove a tag that someone moved."""
        ours, release = self.source.pristine, self.source.is_release
        for name, data in trees.from_wheel(wheelfile.read(wheel, r"(?<!\.so)$")).items():
            if (release or not trees.is_python(name)) and ours.get(name, data) != data:
                raise ToolchainError(f"its {name} is not the checkout's")

    def built(self) -> Path:
        try:
            self.headers = cudnn.locate(self.python, self.source.version).version
        except ToolchainError:
            self._toolchain()  # raises this problem together with all the others
            raise
        self.module = f"{self.key.native[:24]}-cudnn{self.headers}"
        self.name = f"{self.module}-{self.stamp}"
        with self.cache.lock(f"module-{self.module}"):
            wheel = self._from_cache() or self._from_remote()
            compiled = wheel is None
            wheel = wheel or self._compile()
            if self.remote and self.settings.push:
                self.remote.push(self.module, wheel, replace=compiled)
        return wheel

    def _from_cache(self) -> Path | None:
        siblings = sorted((self.cache.root / "wheels").glob(f"{self.module}-*"))
        for name in dict.fromkeys([self.name, *(path.name for path in siblings)]):
            folder = self.cache.get("wheels", name)
            wheel = next(folder.glob("*.whl"), None) if folder else None
            if wheel and (provenance := self._usable(wheel, "cached")):
                if name == self.name:
                    report.note("Using the cached build")
                    return wheel
                return self._reuse(wheel, provenance)
        return None

    def _from_remote(self) -> Path | None:
        if not self.remote:
            return None
        with self.cache.scratch() as scratch:
            wheel = self.remote.fetch(self.module, scratch)
            provenance = self._usable(wheel, "remote") if wheel else None
            if not wheel or not provenance:
                return None
            ours = {**self.source.record(), "edited": self.source.edited, "key": self.key.whole}
            if any(provenance[field] != value for field, value in ours.items()):
                return self._reuse(wheel, provenance)
            folder = self.cache.put("wheels", self.name, lambda to: wheel.rename(to / wheel.name))
            return folder / wheel.name

    def _usable(self, wheel: Path, where: str) -> dict[str, Any] | None:
        """The wheel's provenance, if its module can be used here."""
        try:
            provenance = wheelfile.provenance(wheel)
            if not provenance or provenance["module"].get("key") != self.key.native:
                reason: str | None = "it was built from other inputs, or for another Python"
            else:
                reason = keys.incompatibility(provenance["module"], self.python, self.headers)
        except UnreadableError as error:
            provenance, reason = None, str(error)
        if reason:
            report.warn(f"the {where} build is not used: {reason}")
        return None if reason else provenance

    def _reuse(self, wheel: Path, provenance: dict[str, Any]) -> Path:
        base = wheelfile.read(wheel)
        return self._repack(self.name, base, self.source.files, provenance["module"])

    def _repack(
        self, name: str, base: trees.Files, tree: trees.Files, module: dict[str, Any]
    ) -> Path:
        with report.step(f"Repacking the {module['origin']} module with the pinned Python files"):
            return repack.store(self.cache, name, base, tree, self.source, self.key, module)

    def _toolchain(self) -> Toolchain:
        from .._compile import assemble

        return assemble.prepare(self.settings, self.source.files, self.python, self.cache)

    def _compile(self) -> Path:
        from .._compile import builder

        files = self.source.files
        report.note(f"Building cuDNN frontend {self.source.version}: {self._what_changed()}")
        built, module = builder.run(files, self._toolchain(), self.key, self.cache)
        return repack.store(self.cache, self.name, built, files, self.source, self.key, module)

    def _what_changed(self) -> str:
        """Compare our inputs with those of the most similar build in the cache."""
        ours = {**self.key.inputs, "cuDNN headers": self.headers}
        differences = []
        for wheel in (self.cache.root / "wheels").glob("*-cudnn*/*.whl"):
            with suppress(UnreadableError, KeyError, TypeError):
                module = (wheelfile.provenance(wheel) or {})["module"]
                theirs = {**module["inputs"], "cuDNN headers": module["cudnn"]}
                differences.append([n for n in {**ours, **theirs} if ours.get(n) != theirs.get(n)])
        if not (nearest := min(differences, key=len, default=[])):
            return "the cache has no usable build"
        return f"the nearest cached build differs in {', '.join(nearest)}"
