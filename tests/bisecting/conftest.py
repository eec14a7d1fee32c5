import sys

import pytest

from indexes import frontend_wheel
from projects import Project, write


@pytest.fixture
def bare(tmp_path):
    """An empty folder, and an index of tiny releases. 1.24.0 is for another Python."""
    bare = Project(tmp_path)
    (bare.root / "pyproject.toml").unlink()
    bare.links = tmp_path / "links"
    for minor in (20, 21, 22, 23, 25, 26, 27):
        frontend_wheel(bare.links, f"1.{minor}.0")
    other = f"cp3{sys.version_info.minor + 1}"
    frontend_wheel(bare.links, "1.24.0", tag=f"{other}-{other}-manylinux_2_28_x86_64")
    # uv is quicker than pip.
    write(bare.root / "uv.toml", "no-index = true")
    bare.variables.update(
        PIP_FIND_LINKS=bare.links, UV_FIND_LINKS=bare.links, UV_NO_CACHE=1
    )
    return bare


@pytest.fixture
def pinned(bare):
    """The same, with a pin and a range."""
    bare.configure(version="1.23.0", accept=">=1.22,<1.27")
    return bare
