"""Fill the cache with everything that `install --offline` will need, on any machine like this."""

from argparse import Namespace
from pathlib import Path

from .._compiling import (
    build_environment,
    choose_headers,
    download_headers,
    requirement_wheels,
)
from .._context import Context
from .._installing import dependencies
from .._pin import content, resolve
from .._wheels import metadata, obtain
from ._front import Output, context_of, path_output


def run(context: Context, *, no_deps: bool) -> Path:
    """Return the cache's folder. What is installed here is fetched too: the other may lack it."""
    cache, pin = context.cache, resolve.resolve(context)
    compiled = obtain.is_compiled(context.settings, pin)
    if not compiled or not pin.has_source:
        content.published(
            context,
            pin,
        )
    if compiled or pin.has_source:
        tree = content.patched(context, pin, whole=True)
    if compiled:
        cudnn = download_headers.of_cudnn(
            context.python,
            context.settings,
            pin.version,
            choose_headers.newest_tested(tree),
        )
        for need in (
            cudnn,
            *download_headers.of_cuda(context.python, context.settings),
            download_headers.of_dlpack(context.python),
        ):
            download_headers.provide(
                need._replace(folder=None),
                context,
            )
        requirement_wheels.download(
            context, ["wheel", *build_environment.declared(tree, context.python)]
        )
    lines = (
        ()
        if no_deps
        else metadata.of_pin(
            context,
            pin,
        ).requirements
    )
    if needed := dependencies.of(lines, context.settings, context.python):
        requirement_wheels.download(context, needed)
    return cache.root.parent


def main(arguments: Namespace) -> Output:
    return path_output(run(context_of(arguments), no_deps=arguments.no_deps))
