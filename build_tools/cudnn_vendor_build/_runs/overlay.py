"""Make the folder that brings the candidates to every process of a command.

It holds a virtual environment that lies over the user's. That one's Python takes the
candidates whatever its flags and variables, and `sys.executable` passes it on to
children. Any other Python is reached through PYTHONPATH. `probes/steering.py` is the
code that they run.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cudnn_vendor._backend import LIBCUDNN
from cudnn_vendor._records import BUILD_RECORD

from .._compiling import build_environment
from .._formats import records
from .._settings import RUN_PREFIX
from .._system import process
from .._system.errors import ToolchainError
from .._system.interpreter import Interpreter
from .._system.probes import steering

MODULE = "_cudnn_vendor_steering"

# With no requirement, a record pins nothing. That is so for every release of the shim.
_NO_PIN = records.BuildRecord("0", None, None, (), False, None)
# cuDNN looks for these beside its own wheel, where a candidate has none.
_BESIDE_THE_BACKEND = ("cu13", "cublas", "cuda_nvrtc")
# CMake keeps the paths of these in its build folder, which outlives the overlay.
_NOT_FORWARDED = ("cmake", "cpack", "ctest", "ninja")
# tox drops every variable that it is not told to pass. These are the sections for its
# tests and its builds, as tox.ini, tox.toml and pyproject.toml name them.
_TOX_SECTIONS = (
    "testenv",
    "pkgenv",
    "env_run_base",
    "env_pkg_base",
    "tool.tox.env_run_base",
    "tool.tox.env_pkg_base",
)
_SITE_NAMES = ("site-packages", "dist-packages")
_PYTHON_NAME = r"python[\d.]*t?"
_LONGEST_FIRST_LINES = 1024

# This is how a script names the Python that runs it.
_FIRST_LINES = r"""(?x)
    \#! (?:
        /bin/sh \n '''exec' .* python  # as installers write it for a long path
      | [ ]* (?P<program>\S+) (?: [ ]+ (?P<flags>-[A-Za-z]+) )? [ \r]* \n
    )
"""
# The shell and Python can both run this, as they can the script that it stands for.
_FORWARDER = """\
#!/bin/sh
'''exec' "${0%/*}/python" FLAGS "${0%/*}/../scripts/${0##*/}" "$@"
' '''
import os, runpy
folder, name = os.path.split(os.path.abspath(__file__))
runpy.run_path(f"{folder}/../scripts/{name}", run_name="__main__")
"""


@dataclass(frozen=True)
class Overlay:
    """The folder of one run."""

    root: Path
    python: Interpreter
    # This gives a folder like site-packages for each part of the candidate.
    folders: Mapping[str, Path]

    @property
    def executable(self) -> Path:
        """The Python that takes the candidates."""
        return self.root / steering.OVERLAY / "bin/python"

    def variables(self) -> dict[str, str]:
        """Return the command's environment variables."""
        env = process.environment()
        env["PATH"] = _joined(
            self.executable.parent, build_environment.search_path(self.python)
        )
        if "VIRTUAL_ENV" in env:
            env["VIRTUAL_ENV"] = str(self.root / steering.OVERLAY)

        on_pythonpath = [self.root / steering.ON_PYTHONPATH]
        if steering.FRONTEND in self.folders:
            on_pythonpath.append(self.root / steering.FRONTEND)
            env["CUDNN_VENDOR_ROOT"] = str(self.root)
        env["PYTHONPATH"] = _joined(*on_pythonpath, env.get("PYTHONPATH"))

        if steering.BACKEND in self.folders:
            env["LD_LIBRARY_PATH"] = _joined(
                self.root / steering.BACKEND / steering.BACKEND_LIBRARIES,
                env.get("LD_LIBRARY_PATH"),
                *_libraries_beside_the_backend(self.python),
            )
            # Without this, torch's RPATH would choose.
            env["LD_PRELOAD"] = _joined(LIBCUDNN, env.get("LD_PRELOAD"))
        env["TOX_OVERRIDE"] = _tox_overrides(env.get("TOX_OVERRIDE"))
        return env

    def command(self, words: list[str]) -> list[str]:
        """Return a command, with the overlay's Python in place of the environment's."""
        program, *arguments = words
        if os.sep not in program:  # PATH leads to the overlay.
            return words
        if _is_the_python(program, self.python):
            return [str(self.executable), *arguments]
        flags = _flags_of_script(Path(program), self.python)
        if flags is None or not os.access(program, os.X_OK):
            return words
        return [str(self.executable), *flags, *words]


@contextmanager
def made(python: Interpreter, folders: Mapping[str, Path]) -> Iterator[Overlay]:
    """Yield the folder for one run. What the command installs there goes with it."""
    temporary = os.path.realpath(tempfile.gettempdir())
    if os.pathsep in temporary:
        raise ToolchainError(
            f"PATH cannot lead into {temporary}, since that has a colon",
            "Set TMPDIR to another folder.",
        )
    with tempfile.TemporaryDirectory(prefix=RUN_PREFIX, dir=temporary) as name:
        real_folders = {part: folder.resolve() for part, folder in folders.items()}
        overlay = Overlay(Path(name), python, real_folders)
        _write_steering(overlay)
        site = _write_environment(overlay)
        _forward_scripts(overlay)
        _mirror_nvidia(overlay, site)
        yield overlay


def _joined(*entries: Path | str | None) -> str:
    """Return the value of a variable such as PATH. Empty entries are left out."""
    return os.pathsep.join(str(entry) for entry in entries if entry)


def _tox_overrides(theirs: str | None) -> str:
    """Return the user's overrides of tox's settings, and ours after them."""
    # Under its newer name, pass_env, this would make an old tox drop their `passenv`.
    ours = [
        f"{section}.passenv+={name}"
        for section in _TOX_SECTIONS
        for name in ("PYTHONPATH", "CUDNN_VENDOR_ROOT", "LD_PRELOAD")
    ]
    return ";".join([theirs, *ours] if theirs else ours)


def _write_steering(overlay: Overlay) -> None:
    """Write what steering.py reads. Paths reach it as links, and never as code."""
    root = overlay.root
    for name in (steering.MARKS, steering.SITES, steering.OTHER_SITES):
        (root / name).mkdir()
    on_path = root / steering.ON_PYTHONPATH
    on_path.mkdir()
    shutil.copyfile(steering.__file__, on_path / f"{MODULE}.py")
    (on_path / "sitecustomize.py").write_text(_call_of("from_pythonpath"))
    (root / BUILD_RECORD).write_bytes(records.to_bytes(_NO_PIN))

    (root / steering.ENVIRONMENT).symlink_to(overlay.python.prefix)
    for number, site in enumerate(_sites(overlay.python)):
        (root / steering.SITES / str(number)).symlink_to(site)
    for part, folder in overlay.folders.items():
        (root / part).symlink_to(folder)


def _call_of(function: str) -> str:
    return f"import {MODULE}; {MODULE}.{function}()\n"


def _sites(python: Interpreter) -> list[str]:
    """Return the folders whose .pth files the environment's Python reads."""
    from_variable = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return [
        folder
        for folder in dict.fromkeys(python.path)
        if os.path.basename(folder) in _SITE_NAMES
        and (folder == python.site or folder not in from_variable)
    ]


def _write_environment(overlay: Overlay) -> Path:
    """Write the virtual environment, and return its site-packages."""
    python = overlay.python
    folder = overlay.root / steering.OVERLAY
    versioned = f"python{python.short_version}"
    is_free_threaded = python.abi.endswith("t")
    full_name = f"{versioned}t" if is_free_threaded else versioned
    site = folder / "lib" / full_name / "site-packages"
    site.mkdir(parents=True)
    (folder / "site").symlink_to(site)
    (folder / "pyvenv.cfg").write_bytes(
        b"home = %b\ninclude-system-site-packages = false\nversion = %b\n"
        % (_home(python), python.version.encode())
    )

    overlay.executable.parent.mkdir()
    for name in {"python", "python3", versioned, full_name}:
        overlay.executable.with_name(name).symlink_to(python.executable)
    module = overlay.root / steering.ON_PYTHONPATH / f"{MODULE}.py"
    (site / module.name).symlink_to(module)
    (site / f"{MODULE}.pth").write_text(_call_of("from_overlay"))
    return site


def _home(python: Interpreter) -> bytes:
    """Return the folder of the Python that the environment was made from."""
    settings = Path(python.prefix, "pyvenv.cfg")
    lines = settings.read_bytes().splitlines() if settings.is_file() else []
    for line in lines:
        key, _, value = line.partition(b"=")
        if key.strip() == b"home":
            return value.strip()
    return os.fsencode(Path(python.executable).resolve().parent)


def _forward_scripts(overlay: Overlay) -> None:
    """Have scripts such as `pytest` start with the overlay's Python.

    The first line of each names the environment's own.
    """
    scripts = Path(overlay.python.scripts)
    (overlay.root / steering.OVERLAY / "scripts").symlink_to(scripts)
    for script in scripts.glob("*"):
        if script.name in _NOT_FORWARDED:
            continue
        flags = _flags_of_script(script, overlay.python)
        forwarder = overlay.executable.with_name(script.name)
        if flags is not None and not forwarder.exists():
            forwarder.write_text(_FORWARDER.replace("FLAGS", " ".join(flags)))
            forwarder.chmod(0o755)


def _flags_of_script(script: Path, python: Interpreter) -> list[str] | None:
    """Return a script's flags for Python, or None if that is not the environment's."""
    if not os.path.isfile(script) or not os.access(script, os.R_OK):
        return None
    with script.open("rb") as file:
        start = os.fsdecode(file.read(_LONGEST_FIRST_LINES))
    match = re.match(_FIRST_LINES, start)
    if not match:
        return None
    if not match["program"]:
        is_installed_here = os.path.dirname(os.path.abspath(script)) == python.scripts
        return [] if is_installed_here else None
    if not _is_the_python(match["program"], python):
        return None
    return [match["flags"]] if match["flags"] else []


def _is_the_python(program: str, python: Interpreter) -> bool:
    """Return whether a path is the environment's Python, by any of its names."""
    path, ours = Path(program), Path(python.executable)
    if not re.fullmatch(_PYTHON_NAME, path.name):
        return False
    is_beside = path.parent.resolve() == ours.parent.resolve()
    return is_beside and path.resolve() == ours.resolve()


def _mirror_nvidia(overlay: Overlay, site: Path) -> None:
    """Show NVIDIA's libraries in the overlay's site-packages.

    The frontend and frameworks look for them there, through `sysconfig`. Each file is
    a link of its own, so that an installer cannot write through to the environment.
    """
    installed = Path(overlay.python.site, "nvidia")
    if installed.is_dir():
        _link_files(installed, site / "nvidia")
    if backend := overlay.folders.get(steering.BACKEND):
        shutil.rmtree(site / "nvidia/cudnn", ignore_errors=True)
        if (backend / "nvidia/cudnn").is_dir():
            _link_files(backend / "nvidia/cudnn", site / "nvidia/cudnn")


def _link_files(source: Path, target: Path) -> None:
    for folder, _subfolders, names in os.walk(source, followlinks=True):
        mirror = target / os.path.relpath(folder, source)
        mirror.mkdir(parents=True, exist_ok=True)
        for name in names:
            os.symlink(f"{folder}/{name}", f"{mirror}/{name}")


def _libraries_beside_the_backend(python: Interpreter) -> list[Path]:
    folders = [
        Path(site, "nvidia", name, "lib")
        for site in python.path
        for name in _BESIDE_THE_BACKEND
    ]
    return list(filter(Path.is_dir, folders))
