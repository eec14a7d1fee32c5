"""Each method of `Frontend` is also a function of this module."""

from ._caller import default_frontend
from ._errors import FrontendUnavailableError, VersionMismatchError
from ._frontend import Frontend, Verdict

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
    "reset",
    "supports",
    "vendored_python_package_is_built",
    "vendored_python_path",
    "vendored_source_version",
]

check_cudnn_frontend_vendored_version_match = (
    default_frontend.check_cudnn_frontend_vendored_version_match
)
check_cudnn_frontend_version_match = default_frontend.check_cudnn_frontend_version_match
cudnn_backend_version = default_frontend.cudnn_backend_version
cudnn_backend_version_at_least = default_frontend.cudnn_backend_version_at_least
cudnn_frontend_version = default_frontend.cudnn_frontend_version
cudnn_frontend_version_at_least = default_frontend.cudnn_frontend_version_at_least
encode_cudnn_frontend_version = default_frontend.encode_cudnn_frontend_version
get_handle = default_frontend.get_handle
get_symbol = default_frontend.get_symbol
handle = default_frontend.handle
import_cudnn_frontend = default_frontend.import_cudnn_frontend
info = default_frontend.info
is_cudnn_frontend_available = default_frontend.is_cudnn_frontend_available
known_defects = default_frontend.known_defects
require = default_frontend.require
reset = default_frontend.reset
supports = default_frontend.supports
vendored_python_package_is_built = default_frontend.vendored_python_package_is_built
vendored_python_path = default_frontend.vendored_python_path
vendored_source_version = default_frontend.vendored_source_version
