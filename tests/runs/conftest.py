import sys

import pytest

from indexes import frontend_wheel
from projects import Project, write

RELEASES = [
    "1.20.0",
    "1.21.0",
    "1.22.0",
    "1.23.0",
    "1.24.0",
    "1.25.0",
    "1.26.0",
    "1.27.0",
]


@pytest.fixture
def host(tmp_path):
    """A project that pins 1.23.0 of some tiny releases. 1.24.0 has no wheel for this Python."""
    host = Project(tmp_path)
    host.links = tmp_path / "links"
    other = f"cp3{sys.version_info[1] + 1}"
    for version in RELEASES:
        tag = (
            {"tag": f"{other}-{other}-manylinux_2_28_x86_64"}
            if version == "1.24.0"
            else {}
        )
        frontend_wheel(host.links, version, **tag)
    host.variables.update(
        PIP_FIND_LINKS=host.links, UV_FIND_LINKS=host.links, UV_NO_CACHE=1
    )
    write(
        host.root / "uv.toml", "no-index = true"
    )  # uv is quicker; some tests delete this
    host.defaults = {"version": "1.23.0"}
    host.configure(accept=">=1.22,<1.27")
    return host
