"""Get the pinned frontend's wheel the cheapest way: published, cached, repacked, or compiled."""

from contextlib import suppress
from typing import NamedTuple

from cudnn_vendor._files import UnreadableError

from .._cache.cache import Cache
from .._compiling import choose_headers, keys
from .._context import Context
from .._formats import records
from .._formats.records import Module, Provenance
from .._formats.wheel_reader import Wheel
from .._pin import content, published, trees
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._settings import Settings
from .._system import disk, report
from .._system.errors import COMMAND, BuildError, ToolchainError, failing_as
from . import contents, repack
from .remote_cache import Remote

_REPACK = "published-{}"  # the cache entry of a repack around the published module, by its stamp


class Job(NamedTuple):
    """One wheel to get."""

    context: Context
    pin: ResolvedPin
    key: str
    stamp: str  # the key, and the provenance's other facts: one content can have several commits
    remote: Remote | None


def to_share(context: Context, pin: ResolvedPin) -> Wheel:
    """The wheel for others. Under its published name, it has its published bytes."""
    wheel = published.original(
        context,
        obtain(
            context,
            pin,
        ),
    )
    return wheel or obtain(context, pin, local=True)


def is_compiled(settings: Settings, pin: ResolvedPin) -> bool:
    """Whether the module is to be compiled, and not taken from the published wheel."""
    return not pin.may_be_published(settings) or bool(pin.why_not_published_module())


@failing_as(BuildError)
def obtain(context: Context, pin: ResolvedPin, *, local: bool = False) -> Wheel:
    """The wheel, in the cache. With `local`, even an unpatched release gets a local version."""
    _say_what_differs(pin)
    if context.settings.push and not context.settings.remote_cache:
        report.warn("nothing is pushed, since no `remote-cache` is set")
    job = _plan(
        context,
        pin,
    )
    if pin.may_be_published(context.settings):
        try:
            if not (reason := pin.why_not_published_module()):
                return _published(job, local)
        except ToolchainError as error:
            if not pin.has_source:
                raise
            reason = error.cause
        report.note(f"The published wheel cannot be used, so it is built: {reason}")
    return _built(job)


def _plan(context: Context, pin: ResolvedPin) -> Job:
    key = keys.of_wheel(pin, context.python, context.settings.profile)
    facts = [
        key,
        pin.commit,
        records.plain(pin.patch_records),
        pin.edited,
        pin.is_release,
    ]
    remote = (
        Remote(context.settings.remote_cache) if context.settings.remote_cache else None
    )
    if remote and not remote.is_folder and context.is_offline:
        remote = None
    return Job(
        context,
        pin,
        key,
        disk.digest_of(facts)[:16],
        remote,
    )


def _say_what_differs(pin: ResolvedPin) -> None:
    if pin.edited:
        names = pin.edits or ["its content is not the lock's"]
        more = f", and {len(names) - 3} more" if len(names) > 3 else ""
        report.warn(
            f"the checkout's uncommitted edits are built: {', '.join(names[:3])}{more}"
        )
    if pin.lock and pin.lock.patches != pin.patch_records:
        report.warn(
            f"the patches are not those that the lock records. Run `{COMMAND} pin`."
        )


def _published(job: Job, local: bool) -> Wheel:
    context, pin = job.context, job.pin
    settings, cache = context.settings, context.cache
    wheel = published.get(context, pin.version, pin.lock)
    generated: set[str] = set()
    if pin.has_source:
        release, ours = pin.is_release, content.pristine(context, pin)
        shipped = trees.of_wheel(wheel)
        theirs = shipped.only(lambda name: release or not trees.in_package(name))
        if name := trees.first_conflict(ours, theirs):
            raise ToolchainError(f"its {name} is not the pinned source's")
        if release or pin.is_at_a_release:
            generated = {*filter(trees.in_package, shipped)} - {
                *ours,
                *(pin.edits or ()),
            }
    if job.remote and settings.push:
        report.warn(
            "nothing is pushed: the remote cache holds only modules that we compile"
        )
    if pin.is_release and not pin.patches and not local:
        return wheel
    with cache.mutex(f"wheels-{_REPACK.format(job.stamp)}"):
        if cached := _open(job, _REPACK.format(job.stamp)):
            return cached
        tree = content.patched(
            context,
            pin,
        )
        module = Module(
            "published", wheel.path.name, published.digest(cache, wheel.path)
        )
        made = tuple(sorted(generated - {*tree}))
        return _repack(job, wheel, tree, module._replace(generated=made))


def _built(job: Job) -> Wheel:
    context = job.context
    settings, cache, python = context.settings, context.cache, context.python
    try:
        choose_headers.cudnn(python, settings, job.pin.version, None)
    except ToolchainError:  # `prepare` raises this problem together with all the others
        from .._compiling import toolchain

        toolchain.prepare(
            context,
            content.patched(context, job.pin, whole=True),
        )
    wheel, compiled = _cached(job), False
    if wheel is None:
        tree = content.patched(context, job.pin, whole=True)
        key = disk.digest_of(inputs := keys.of_module(tree, python, settings.profile))
        with cache.mutex(f"module-{key[:24]}"):
            wheel = (
                _cached(job)
                or _from_sibling(job, tree, key)
                or _from_remote(job, tree, key)
            )
            compiled = wheel is None
            wheel = wheel or _compile(job, tree, inputs)
    choose_headers.warn_of_cuda_variable(python, settings)
    if job.remote and settings.push and (built := wheel.provenance()):
        name = _remote_name(
            job, built.module.key, built.module.cudnn_tested, built.module.cuda
        )
        with cache.scratch() as scratch:
            job.remote.push(name, wheel.path, scratch, replace=compiled)
    return wheel


def _usable(
    job: Job, wheel: Wheel, where: str, key: str | None = None
) -> Provenance | None:
    """The wheel's provenance, if its module can be used here."""
    try:
        built = wheel.provenance()
        if not built or built.module.key != (key or built.module.key):
            reason: str | None = "it was built from other inputs, or for another Python"
        elif keys.other_headers(
            built.module, job.pin.version, job.context.python, job.context.settings
        ):
            return None
        else:
            reason = keys.incompatibility(
                built.module, job.context.python, job.context.cache
            )
    except UnreadableError as error:
        built, reason = None, str(error)
    if reason:
        report.warn(f"the {where} build is not used: {reason}")
    return None if reason else built


def _open(job: Job, name: str) -> Wheel | None:
    folder = job.context.cache.get("wheels", name)
    return Wheel(next(folder.glob("*.whl"))) if folder else None


def _cached(job: Job) -> Wheel | None:
    for name in job.context.cache.names("wheels", f"*-cudnn*-{job.stamp}"):
        if (wheel := _open(job, name)) and _usable(job, wheel, "cached"):
            report.note("Using the cached build")
            return wheel
    return None


def _reused(
    job: Job, wheel: Wheel | None, where: str, tree: Tree, key: str
) -> Wheel | None:
    """Repack the module of a wheel that differs only in the package's files."""
    built = wheel and _usable(job, wheel, where, key)
    if wheel and built and contents.can_reuse(built.module, tree):
        return _repack(job, wheel, tree, built.module)
    return None


def _from_sibling(job: Job, tree: Tree, key: str) -> Wheel | None:
    names = (
        n
        for n in job.context.cache.names("wheels", f"{key[:24]}-*")
        if not n.endswith(job.stamp)
    )
    wheels = (_reused(job, _open(job, name), "cached", tree, key) for name in names)
    return next(filter(None, wheels), None)


def _remote_name(
    job: Job, key: str | None, tested: str | None, cuda_version: str | None
) -> str:
    headers = choose_headers.cudnn(
        job.context.python, job.context.settings, job.pin.version, tested
    ).version
    return f"{key!s:.24}-cudnn{headers}-cuda{choose_headers.major_of(cuda_version)}"


def _from_remote(job: Job, tree: Tree, key: str) -> Wheel | None:
    if not job.remote:
        return None
    major = (
        choose_headers.cuda(job.context.python, job.context.settings).version or "13"
    )
    name = _remote_name(job, key, choose_headers.newest_tested(tree), major)
    with job.context.cache.scratch() as scratch:
        return _reused(job, job.remote.fetch(name, scratch), "remote", tree, key)


def _compile(job: Job, tree: Tree, keyed: dict[str, str]) -> Wheel:
    from .._compiling import builder, toolchain

    tools = toolchain.prepare(
        job.context,
        tree,
    )
    inputs = _inputs(keyed, tools.cudnn_version, tools.cuda_version)
    report.note(
        f"Building cuDNN frontend {job.pin.version}: {_what_changed(job.context.cache, inputs)}"
    )
    with builder.built(tree, tools, keyed, job.context) as (wheel, module):
        return _store(job, wheel, tree, contents.learn(module, tree, wheel))


def _repack(job: Job, base: Wheel, tree: Tree, module: Module) -> Wheel:
    with report.step(f"Repacking the {module.origin} module with the pinned package"):
        return _store(job, base, tree, module)


def _store(job: Job, base: Wheel, tree: Tree, module: Module) -> Wheel:
    pin, name = job.pin, _REPACK.format(job.stamp)
    provenance = Provenance(
        version=pin.version,
        commit=pin.commit,
        source=pin.digest,
        patches=pin.patch_records,
        edited=pin.edited,
        key=job.key,
        module=module,
        release=pin.is_release,
    )
    if module.origin == "compiled":
        headers = f"cudnn{module.cudnn}-cuda{choose_headers.major_of(module.cuda)}"
        name = f"{module.key!s:.24}-{headers}-{job.stamp}"
        if pin.lock:
            commit, digest = pin.lock.release_commit, pin.lock.release_source
            provenance = provenance._replace(
                release_commit=commit, release_source=digest
            )
    own_files = contents.own_files(pin, module, tree, base)
    folder = job.context.cache.put(
        "wheels",
        name,
        lambda to: repack.write(
            to, base, tree, pin.local_version, provenance, own_files
        ),
    )
    return Wheel(next(folder.glob("*.whl")))


def _inputs(
    keyed: dict[str, str] | None, cudnn: str | None, toolkit: str | None
) -> dict[str, str | None]:
    return {
        **(keyed or {}),
        "cuDNN headers": cudnn,
        "CUDA headers": choose_headers.major_of(toolkit),
    }


def _what_changed(cache: Cache, ours: dict[str, str | None]) -> str:
    """Compare our inputs with those of the most similar build in the cache."""
    differences = []
    paths = cache.chosen.glob("wheels/*-cudnn*/*.whl")
    for path in {
        path.parent.name[:-16]: path for path in paths
    }.values():  # one for each module
        with suppress(UnreadableError):
            if built := Wheel(path).provenance():
                theirs = _inputs(
                    built.module.inputs, built.module.cudnn, built.module.cuda
                )
                differences.append(
                    [n for n in {**ours, **theirs} if ours.get(n) != theirs.get(n)]
                )
    if not (nearest := min(differences, key=len, default=[])):
        return "the cache has no usable build"
    return f"the nearest cached build differs in {', '.join(nearest)}"
