"""Say how to run cudnn-vendor, and how to require it.

It is not on PyPI, so its bare name is not safe to require.
"""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import report

if TYPE_CHECKING:
    import importlib.metadata

NAME = "cudnn-vendor"
PLACEHOLDER = f"{NAME} @ git+https://HOST/PATH/{NAME}@COMMIT"

_FORWARDER = "build_tools.cudnn_frontend"
# Such an environment is made for one build, or for one command.
_THROWAWAY_ENVIRONMENT = r"""(?x)
    /(pip-)?build-env-[a-z0-9_]{8}(/|:)     # by pip or by build
    | /(builds|archive|environments)-v\d+/  # by uv
"""


def command() -> str:
    """Return what remedies tell the user to type.

    That is the way in which we were started, if it can be typed.
    """
    if is_isolated():
        if "UV" in os.environ and not _is_on_users_path():
            source = origin() or f"PATH/TO/{NAME}"
            return f"uvx --from {shlex.quote(source)} {NAME}"
        return NAME
    if os.path.basename(sys.argv[0]) == NAME:
        return NAME
    module = _FORWARDER if _FORWARDER in sys.orig_argv else "cudnn_vendor_build"
    return f"{shlex.quote(sys.executable)} -m {module}"


def is_isolated() -> bool:
    """Return whether we run in an environment that is thrown away afterwards."""
    python_path = os.environ.get("PYTHONPATH", "")
    return _is_throwaway(f"{sys.prefix}:{python_path}")


def _is_throwaway(path: str) -> bool:
    return bool(re.search(_THROWAWAY_ENVIRONMENT, path))


def _is_on_users_path() -> bool:
    lasting = [folder for folder in os.get_exec_path() if not _is_throwaway(folder)]
    return any(os.path.exists(f"{folder}/{NAME}") for folder in lasting)


def version() -> str:
    """Return our own version."""
    for distribution in _installed_copies():
        return distribution.version
    return "unknown"


def requirement() -> str | None:
    """Return the line that requires this very copy, if its origin is known."""
    url = origin()
    return f"{NAME} @ {url}" if url else None


def origin() -> str | None:
    """Return where this copy was installed from, if the installer recorded that."""
    for distribution in _installed_copies():
        if text := distribution.read_text("direct_url.json"):
            return _url_in(text)
    return None


def _url_in(direct_url_json: str) -> str:
    record = json.loads(direct_url_json)
    url: str = record["url"]
    if vcs := record.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if "subdirectory" in record:
        url += f"#subdirectory={record['subdirectory']}"
    return url


def _installed_copies() -> Iterable["importlib.metadata.Distribution"]:
    # This is imported here to spare an idle install.
    from importlib.metadata import distributions

    return distributions(name=NAME)


def warn_if_local(line: str, file: str) -> None:
    """Warn if a requirement that was written to a file names a local path."""
    if "file://" in line:
        report.warn(
            f"`{line}` is a local path, which your teammates will not have. "
            f"In {file}, use a URL that they can reach, such as `{PLACEHOLDER}`."
        )
