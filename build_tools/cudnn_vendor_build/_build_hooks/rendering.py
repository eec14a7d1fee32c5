"""Show progress and errors inside another tool's build."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._system import report
from .._system.errors import BuildError, CudnnVendorError, failing_as


@contextmanager
def rendering() -> Iterator[None]:
    """Show progress, and on an error end the build with a message and no traceback."""
    try:
        with report.on_console(), failing_as(BuildError):
            yield
    except CudnnVendorError as error:
        raise SystemExit(f"error: cudnn-vendor: {error}") from None
