"""Fill the cache with everything that `install --offline` will need, on any machine like this."""

from pathlib import Path

from .._cache.cache import Cache
from .._compiling import build_environment, choose_headers, download_headers
from .._installers import installers
from .._installing import dependencies
from .._pin import content, resolve
from .._settings import Settings
from .._system.interpreter import Interpreter
from .._wheels import metadata, obtain


def run(settings: Settings, python: Interpreter, *, no_deps: bool) -> Path:
    """Return the cache's folder. What is installed here is fetched too: the other may lack it."""
    cache, pin = Cache(settings), resolve.resolve(settings)
    compiled = obtain.is_compiled(settings, pin)
    if not compiled or not pin.has_source:
        content.published(settings, pin, python)
    if compiled or pin.has_source:
        tree = content.patched(settings, pin, python, whole=True)
    if compiled:
        cudnn = download_headers.of_cudnn(
            python, settings, pin.version, choose_headers.newest_tested(tree)
        )
        for need in (
            cudnn,
            *download_headers.of_cuda(python, settings),
            download_headers.of_dlpack(python),
        ):
            download_headers.provide(need._replace(folder=None), settings, python)
        installers.wheelhouse(
            settings, python, ["wheel", *build_environment.declared(tree, python)]
        )
    lines = () if no_deps else metadata.of_pin(settings, pin, python).requirements
    if needed := dependencies.of(lines, settings, python):
        installers.wheelhouse(settings, python, needed)
    return cache.root.parent
