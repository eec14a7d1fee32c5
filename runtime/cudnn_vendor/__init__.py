"""Import the cuDNN frontend that your framework pins, and ask what it can do.

`_core` is the whole shim for a pin that is recorded, and has the licence. The other modules add a
pin that is read live from a source checkout. Importing this loads neither `cudnn` nor torch.
"""

from ._core import FrontendUnavailableError, Verdict, VersionMismatchError
from ._frontend import (
    Frontend,
    cudnn_backend_version_at_least,
    cudnn_frontend_version_at_least,
    get_handle,
)
from ._frontend import as_function as _function

__all__ = [
    "Frontend",
    "FrontendUnavailableError",
    "Verdict",
    "VersionMismatchError",
    "check_cudnn_frontend_vendored_version_match",
    "check_cudnn_frontend_version_match",
    "cudnn_backend_version",
    "cudnn_backend_version_at_least",
    "cudnn_frontend_version",
    "cudnn_frontend_version_at_least",
    "encode_cudnn_frontend_version",
    "get_handle",
    "get_symbol",
    "handle",
    "import_cudnn_frontend",
    "info",
    "is_cudnn_frontend_available",
    "known_defects",
    "require",
    "supports",
    "vendored_python_package_is_built",
    "vendored_python_path",
    "vendored_source_version",
]

check_cudnn_frontend_vendored_version_match = _function(
    Frontend.check_cudnn_frontend_vendored_version_match
)
check_cudnn_frontend_version_match = _function(
    Frontend.check_cudnn_frontend_version_match
)
cudnn_backend_version = _function(Frontend.cudnn_backend_version)
cudnn_frontend_version = _function(Frontend.cudnn_frontend_version)
encode_cudnn_frontend_version = Frontend.encode_cudnn_frontend_version
handle = _function(Frontend.handle)
get_symbol = _function(Frontend.get_symbol)
import_cudnn_frontend = _function(Frontend.import_cudnn_frontend)
info = _function(Frontend.info)
is_cudnn_frontend_available = _function(Frontend.is_cudnn_frontend_available)
known_defects = _function(Frontend.known_defects)
require = _function(Frontend.require)
supports = _function(Frontend.supports)
vendored_python_package_is_built = _function(Frontend.vendored_python_package_is_built)
vendored_python_path = _function(Frontend.vendored_python_path)
vendored_source_version = _function(Frontend.vendored_source_version)
