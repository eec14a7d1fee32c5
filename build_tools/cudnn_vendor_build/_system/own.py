"""How to run cudnn-vendor, and to require it. It is not on PyPI, so its bare name is not safe."""

import json
import os
import re
import shlex
import sys

from . import report

NAME = "cudnn-vendor"
PLACEHOLDER = f"{NAME} @ git+https://HOST/PATH/{NAME}@COMMIT"
_ENTRY = "build_tools.cudnn_frontend"
# How pip, build and uv name the environments that they make for one build, or for one command.
_THROWAWAY = r"/(pip-)?build-env-[a-z0-9_]{8}(/|:)|/(builds|archive|environments)-v\d+/"


def is_isolated() -> bool:
    """Whether we run in an environment that is thrown away afterwards."""
    return bool(
        re.search(_THROWAWAY, f"{sys.prefix}:{os.environ.get('PYTHONPATH', '')}")
    )


def command() -> str:
    """What remedies tell the user to type: the way that we were started, if that can be typed."""
    if is_isolated():
        path = (at for at in os.get_exec_path() if not re.search(_THROWAWAY, at))
        if "UV" in os.environ and not any(
            os.path.exists(f"{at}/{NAME}") for at in path
        ):
            return f"uvx --from {shlex.quote(origin() or f'PATH/TO/{NAME}')} {NAME}"
    elif os.path.basename(sys.argv[0]) != NAME:
        module = _ENTRY if _ENTRY in sys.orig_argv else "cudnn_vendor_build"
        return f"{shlex.quote(sys.executable)} -m {module}"
    return NAME


def version() -> str:
    from importlib.metadata import distributions

    return next((each.version for each in distributions(name=NAME)), "unknown")


def requirement() -> str | None:
    return f"{NAME} @ {url}" if (url := origin()) else None


def origin() -> str | None:
    """Where this copy was installed from, if the installer recorded that."""
    from importlib.metadata import distributions

    records = (each.read_text("direct_url.json") for each in distributions(name=NAME))
    if not (text := next(filter(None, records), None)):
        return None
    record = json.loads(text)
    url: str = record["url"]
    if vcs := record.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if "subdirectory" in record:
        url += f"#subdirectory={record['subdirectory']}"
    return url


def warn_if_local(line: str, file: str) -> None:
    if "file://" in line:
        report.warn(
            f"`{line}` is a local path, which your teammates will not have. In {file}, "
            f"use a URL that they can reach, such as `{PLACEHOLDER}`."
        )
