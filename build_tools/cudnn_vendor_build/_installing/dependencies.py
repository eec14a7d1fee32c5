"""What the frontend needs in a project's environment, and installing it."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from cudnn_vendor import _files

from .._compiling import requirement_wheels
from .._context import Context
from .._settings import Settings
from .._system import disk, process, report, requirements
from .._system.errors import InstallError
from .._system.interpreter import Interpreter
from . import dsl

_DECLARING_FILES = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "build_tools/*.py",
)
_FRONTEND_WITH_EXTRAS = r"""
    ^[^#\n]*?                          # the start of a line, with no comment
    \bnvidia[-_.]cudnn[-_.]frontend    # the name, in any spelling
    [ ]* \[ ([\w., -]+) \]             # its extras
"""


def select(
    declared: Iterable[str], settings: Settings, python: Interpreter
) -> list[str]:
    """Return the frontend's requirements that apply, with the project's extras."""
    return requirements.applicable(declared, python, _extras(settings.root))


def are_met(context: Context, metadata: Path | None) -> bool:
    """Return whether the requirements in a .dist-info folder are all installed.

    Parsing them costs more than the rest of an idle install, so the answer is
    remembered as if it were a digest of METADATA.
    """
    if not metadata:
        return True
    python = context.python

    def work_out(path: str) -> str:
        needed = select(requirements.declared(metadata), context.settings, python)
        return str(not requirements.unmet(needed, python))

    facts = [python.version, python.versions(), _extras(context.settings.root)]
    answers = context.cache.digests(metadata, f"requirements {disk.digest_of(facts)}")
    answer = answers.get("METADATA", work_out)
    answers.save()
    return answer == str(True)


def install(context: Context, needed: list[str], *, in_build: bool) -> None:
    """Install the requirements that are not met. The backend is never changed."""
    python = context.python
    missing = [unmet.requirement for unmet in requirements.unmet(needed, python)]
    # Named with their versions, the backends stay, whatever the resolver would like.
    backends = [f"{wheel.name}=={wheel.version}" for wheel in python.backends()]

    with report.step(f"Installing {', '.join(missing)}"):
        if in_build and "UV" in os.environ:
            result = _install_under_uv(context, needed, missing + backends)
        else:
            result = _install_as_the_user(context, needed, missing + backends)
        if result.code:
            raise InstallError(
                f"the frontend's requirements could not be installed:{result.tail()}",
                "Install them yourself, or pass --no-deps: "
                "the frontend imports without them.",
            )


def _install_under_uv(
    context: Context, needed: list[str], wanted: list[str]
) -> process.Result:
    """Install from downloaded wheels, since a second uv would wait for the first."""
    wheels = requirement_wheels.download(context, needed)
    installer = context.installer_for_local_files
    return installer.install_local(context.python, wheels, *wanted)


def _install_as_the_user(
    context: Context, needed: list[str], wanted: list[str]
) -> process.Result:
    """Install with the user's installer, which is also offered what `fetch` got."""
    options = []
    if fetched := requirement_wheels.cached(context, needed):
        options.append(f"--find-links={fetched.as_uri()}")
    installer = context.installer
    result = installer.install(*options, *wanted)

    # The installer chose the order of the DSL's wheels, and so whose files won.
    for wheel in dsl.overwritten(context.cache, context.python):
        installer.install(*options, "--force-reinstall", "--no-deps", wheel.requirement)
    return result


def _extras(root: Path) -> list[str]:
    """Return the extras of the frontend that the project's files ask for."""
    flags = re.VERBOSE | re.IGNORECASE | re.MULTILINE
    extras = set()
    for path in _declaring_files(root):
        for listed in re.findall(_FRONTEND_WITH_EXTRAS, _files.read_text(path), flags):
            extras.update(listed.replace(",", " ").split())
    return sorted(extras)


def _declaring_files(root: Path) -> Iterator[Path]:
    for pattern in _DECLARING_FILES:
        yield from filter(Path.is_file, root.glob(pattern))
