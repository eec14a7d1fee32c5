"""Fill the cache with everything that `install --offline` will need, on any machine like this."""

from pathlib import Path

from .._compile import buildenv, headers, search
from .._index import installers
from .._install import needs
from .._settings import Settings
from .._source import content, resolve
from .._store.cache import Cache
from .._system.interpreter import Interpreter
from .._wheel import metadata, obtain


def run(settings: Settings, python: Interpreter, *, no_deps: bool) -> Path:
    """Return the cache's folder. What is installed here is fetched too: the other may lack it."""
    cache, pin = Cache(settings), resolve.resolve(settings)
    compiled = obtain.is_compiled(settings, pin)
    if not compiled or not pin.has_source:
        content.published(settings, pin, python)
    if compiled or pin.has_source:
        tree = content.patched(settings, pin, python, whole=True)
    if compiled:
        cudnn = headers.of_cudnn(
            python, settings, pin.version, search.newest_tested(tree)
        )
        for need in (
            cudnn,
            *headers.of_cuda(python, settings),
            headers.of_dlpack(python),
        ):
            headers.provide(need._replace(folder=None), settings, python)
        installers.wheelhouse(
            settings, python, ["wheel", *buildenv.declared(tree, python)]
        )
    lines = () if no_deps else metadata.of_pin(settings, pin, python).requirements
    if needed := needs.of(lines, settings, python):
        installers.wheelhouse(settings, python, needed)
    return cache.root.parent
