"""Get the pin's wheel with a module of our own: cached, reused, or compiled now.

`toolchain` and `builder` are slow to import, so a cached install does without them.
"""

from typing import NamedTuple

from .._compiling import choose_headers
from .._formats.wheel_reader import Wheel
from .._pin import content
from .._system import report
from . import cache_miss, contents, reuse, stored_wheels, wanted_module
from .wanted_module import WantedModule
from .wheel_request import WheelRequest


class _Obtained(NamedTuple):
    wheel: Wheel
    was_compiled_now: bool


def get(request: WheelRequest) -> Wheel:
    """Return the wheel, and push it to the remote cache if the user asked for that."""
    context = request.context
    _check_cudnn_variables(request)
    if cached := reuse.cached_wheel(request):
        obtained = _Obtained(cached, was_compiled_now=False)
    else:
        obtained = _reuse_or_compile(request)

    choose_headers.warn_of_cuda_variable(context.python, context.settings)
    if context.settings.push:
        reuse.push(request, obtained.wheel, replace=obtained.was_compiled_now)
    return obtained.wheel


def _check_cudnn_variables(request: WheelRequest) -> None:
    """Stop at a wrong variable, without which no cached module can be judged."""
    context = request.context
    if choose_headers.find_cudnn(context.python, context.settings).problem:
        from .._compiling import toolchain

        # This raises that problem, together with all else that the toolchain lacks.
        toolchain.prepare(context, content.patched(context, request.pin, whole=True))


def _reuse_or_compile(request: WheelRequest) -> _Obtained:
    context = request.context
    tree = content.patched(context, request.pin, whole=True)
    wanted = wanted_module.of(context, tree)

    with context.cache.mutex(f"module-{stored_wheels.short_key(wanted.key)}"):
        # Another process may have made the wheel while we waited for the mutex.
        reused = (
            reuse.cached_wheel(request)
            or reuse.cached_module(request, wanted)
            or reuse.remote_module(request, wanted)
        )
        if reused:
            return _Obtained(reused, was_compiled_now=False)
        return _Obtained(_compile(request, wanted), was_compiled_now=True)


def _compile(request: WheelRequest, wanted: WantedModule) -> Wheel:
    from .._compiling import builder, toolchain

    context = request.context
    tree = wanted.tree
    tools = toolchain.prepare(context, tree)
    reason = cache_miss.explain(
        context.cache, wanted, tools.cudnn_version, tools.cuda_version
    )
    report.note(f"Building cuDNN frontend {request.pin.version}: {reason}")
    with builder.built(context, tree, tools, wanted.inputs) as (wheel, module):
        module = contents.learn(module, tree, wheel)
        return stored_wheels.put(request, wheel, tree, module, wanted.source)
