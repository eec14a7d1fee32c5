"""How a project should require cudnn-vendor. It is not on PyPI, so its bare name is not safe."""

from __future__ import annotations

import json

from . import report

NAME = "cudnn-vendor"
PLACEHOLDER = f"{NAME} @ git+https://HOST/PATH/{NAME}@COMMIT"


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
