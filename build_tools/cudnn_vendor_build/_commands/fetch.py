"""`fetch`: fill the cache with all that `install --offline` needs on a like machine."""

from argparse import Namespace
from pathlib import Path

from .._compiling import (
    build_environment,
    choose_headers,
    download_headers,
    requirement_wheels,
)
from .._context import Context
from .._installing import add_requirements, dependencies
from .._installing.demands import Demands
from .._pin import content, resolve
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._wheels import metadata, obtain
from ._front import Output, context_of, path_output


def run(context: Context, *, no_deps: bool) -> Path:
    """Fill the cache, and return its folder.

    What is installed here is fetched too, since the other machine may lack it.
    """
    pin = resolve.resolve(context)
    if obtain.is_compiled(context.settings, pin):
        _fetch_for_compiling(context, pin)
    else:
        _fetch_for_published_module(context, pin)
    if not no_deps:
        _fetch_requirements(context, pin)
    return context.cache.root.parent


def main(arguments: Namespace) -> Output:
    """Run `fetch` from the command line."""
    return path_output(run(context_of(arguments), no_deps=arguments.no_deps))


def _fetch_for_published_module(context: Context, pin: ResolvedPin) -> None:
    content.published(context, pin)
    if pin.has_source:
        # Reading the source puts it into the cache.
        content.patched(context, pin, whole=True)


def _fetch_for_compiling(context: Context, pin: ResolvedPin) -> None:
    if not pin.has_source:
        content.published(context, pin)
    tree = content.patched(context, pin, whole=True)
    _fetch_headers(context, pin, tree)
    build_tools = ["wheel", *build_environment.declared(tree, context.python)]
    requirement_wheels.download(context, build_tools)


def _fetch_headers(context: Context, pin: ResolvedPin, tree: Tree) -> None:
    python = context.python
    settings = context.settings
    newest_cudnn = choose_headers.newest_tested(tree)
    needs = [
        download_headers.of_cudnn(python, settings, pin.version, newest_cudnn),
        *download_headers.of_cuda(python, settings),
        download_headers.of_dlpack(python),
    ]
    for need in needs:
        # With no folder on this machine to take them from, the headers are downloaded.
        download_headers.provide(need._replace(folder=None), context)


def _fetch_requirements(context: Context, pin: ResolvedPin) -> None:
    declared = metadata.of_pin(context, pin).requirements
    if needed := dependencies.select(declared, context.settings, context.python):
        demands = Demands(context)
        add_requirements.warn_of_overrides(context, demands, needed)
        chosen = demands.after_overrides(needed)
        if lines := add_requirements.lines_to_download(context, chosen):
            requirement_wheels.download(context, lines)
