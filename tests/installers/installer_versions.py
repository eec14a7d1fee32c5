"""Give a project the oldest or the newest pip or uv, and one index of its own."""

import shutil

import downloads
from cudnn_vendor_build._installers import pip_copies, uv
from cudnn_vendor_build._system import interpreter
from projects import write

OLDEST_PIP = f"pip=={pip_copies.oldest_for(interpreter.inspect())}"
OLDEST_UV = f"uv=={uv.OLDEST}"
# "uv" is the one that the tests' own environment has.
PIPS = [OLDEST_PIP, "pip"]
UVS = [OLDEST_UV, "uv"]
INSTALLERS = [*PIPS, *UVS]


def uv_program(requirement):
    """Return the path of a release of uv."""

    def fill(folder):
        program = next(downloads.unpacked(requirement).glob("*.data/scripts/uv"))
        shutil.copy(program, folder)
        (folder / "uv").chmod(0o755)

    return downloads.once(downloads.STORE / "programs" / requirement, fill) / "uv"


def use_release(project, installer):
    """Have the tool find that release of pip or uv."""
    if installer.startswith("pip"):
        project.venv.link(downloads.unpacked(installer))
    elif installer != "uv":
        project.variables["UV"] = uv_program(installer)


def use(project, installer, index):
    """Make a project use an installer, which knows only one index."""
    use_release(project, installer)
    if installer.startswith("uv"):
        write(project.root / "uv.lock", "")
    project.variables.update(
        PIP_NO_INDEX=None,
        PIP_FIND_LINKS=None,
        PIP_INDEX_URL=index.url,
        PIP_NO_CACHE_DIR=1,
        UV_OFFLINE=None,
        UV_DEFAULT_INDEX=index.url,
        UV_NO_CACHE=1,
    )
