"""Spare a compile with a module that exists already, here or in the remote cache."""

from collections.abc import Sequence

from cudnn_vendor._files import UnreadableError

from .._compiling import choose_headers, keys
from .._formats.records import CompiledModule
from .._formats.wheel_reader import Wheel
from .._system import report
from . import stored_wheels
from .wanted_module import WantedModule
from .wheel_request import WheelRequest

# With no sign of any CUDA on the machine, a build downloads the headers of this one.
_DOWNLOADED_CUDA = "13"


def cached_wheel(request: WheelRequest) -> Wheel | None:
    """Return the very wheel that is requested, if the local cache has a usable one."""
    for entry in stored_wheels.compiled_entries(request):
        wheel = stored_wheels.get(request.context.cache, entry)
        if wheel and _usable_module(request, wheel, "cached"):
            report.note("Using the cached build")
            return wheel
    return None


def cached_module(request: WheelRequest, wanted: WantedModule) -> Wheel | None:
    """Repack the module of a cached wheel whose build read the same files."""
    for entry in stored_wheels.sibling_entries(request, wanted.keys):
        sibling = stored_wheels.get(request.context.cache, entry)
        if sibling is None:
            continue
        module = _usable_module(request, sibling, "cached", wanted.keys)
        if module and wanted.is_in(sibling, module):
            return stored_wheels.put_reused(request, sibling, wanted.tree, module)
    return None


def remote_module(request: WheelRequest, wanted: WantedModule) -> Wheel | None:
    """Repack the module that the remote cache has for this tree, if it has one."""
    if request.remote is None:
        return None
    context = request.context
    cuda = (
        choose_headers.cuda(context.python, context.settings).version
        or _DOWNLOADED_CUDA
    )
    tested = choose_headers.newest_tested(wanted.tree)
    names = [_remote_name(request, key, tested, cuda) for key in wanted.keys]

    with context.cache.scratch() as scratch:
        fetched = request.remote.fetch(names, scratch)
        if fetched is None:
            return None
        module = _usable_module(request, fetched, "remote", wanted.keys)
        if module and wanted.is_in(fetched, module):
            return stored_wheels.put_reused(request, fetched, wanted.tree, module)
    return None


def push(request: WheelRequest, wheel: Wheel, *, replace: bool) -> None:
    """Upload a wheel, if there is a remote cache, for `remote_module` to find."""
    if request.remote is None:
        return
    provenance = wheel.provenance()
    if provenance is None:
        return
    module = provenance.module
    name = _remote_name(request, module.key, module.cudnn_tested, module.cuda)
    with request.context.cache.scratch() as scratch:
        request.remote.push(name, wheel.path, scratch, replace=replace)


def _remote_name(
    request: WheelRequest, module_key: str | None, tested: str | None, cuda: str | None
) -> str:
    """Name a module by the cuDNN headers as chosen, which is known before a build."""
    context = request.context
    frontend = request.pin.version
    cudnn = choose_headers.cudnn(context.python, context.settings, frontend, tested)
    return stored_wheels.module_name(module_key, cudnn.version, cuda)


def _usable_module(
    request: WheelRequest, wheel: Wheel, which: str, module_keys: Sequence[str] = ()
) -> CompiledModule | None:
    """Return the record of a wheel's module, if that module can be used here.

    `which` names the wheel's cache in a warning. With `module_keys`, the module must
    have one of them.
    """
    context = request.context
    not_used = f"the {which} build is not used"
    try:
        provenance = wheel.provenance()
    except UnreadableError as error:
        report.warn(f"{not_used}: {error}")
        return None
    if provenance is None or (module_keys and provenance.module.key not in module_keys):
        report.warn(
            f"{not_used}: it was built from other inputs, or for another Python"
        )
        return None

    module = provenance.module
    frontend = request.pin.version
    if keys.other_headers(module, frontend, context.python, context.settings):
        # A cache may well hold builds for several headers, so this is no warning.
        return None
    if reason := keys.incompatibility(module, context.python, context.cache):
        report.warn(f"{not_used}: {reason}")
        return None
    return module
