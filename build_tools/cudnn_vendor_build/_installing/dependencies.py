"""What the frontend needs in a project's environment, and installing it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from cudnn_vendor import _files

from .._compiling import requirement_wheels
from .._context import Context
from .._settings import Settings
from .._system import disk, report, requirements
from .._system.errors import InstallError
from .._system.interpreter import Interpreter
from . import dsl

_DECLARING = (
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "requirements.txt",
    "build_tools/*.py",
)
_WITH_EXTRAS = r"(?im)^[^#\n]*?\bnvidia[-_.]cudnn[-_.]frontend *\[([\w., -]+)\]"


def of(declared: Iterable[str], settings: Settings, python: Interpreter) -> list[str]:
    """The frontend's requirements that apply, with the extras that the project asks for."""
    return requirements.applicable(declared, python, _extras(settings.root))


def _extras(root: Path) -> list[str]:
    texts = (
        _files.read_text(at)
        for name in _DECLARING
        for at in root.glob(name)
        if at.is_file()
    )
    found = (each for text in texts for each in re.findall(_WITH_EXTRAS, text))
    return sorted({extra for each in found for extra in re.findall(r"[\w.-]+", each)})


def are_met(context: Context, metadata: Path | None) -> bool:
    """Parsing costs more than the rest of an idle install, so the answer is remembered."""
    if not metadata:
        return True
    facts = disk.digest_of(
        [
            context.python.version,
            context.python.versions(),
            _extras(context.settings.root),
        ]
    )
    memo = context.cache.digests(metadata, f"requirements {facts}")

    def answer(path: str) -> str:
        lines = of(requirements.declared(metadata), context.settings, context.python)
        return str(not requirements.unmet(lines, context.python))

    met = memo.get("METADATA", answer) == "True"
    memo.save()
    return met


def install(context: Context, needed: list[str], *, in_build: bool) -> None:
    """Install those that are not met. The backend is never changed."""
    missing = [each.requirement for each in requirements.unmet(needed, context.python)]
    # Named with their versions, the backends stay as they are whatever the resolver would like.
    held = [f"{found.name}=={found.version}" for found in context.python.backends()]
    with report.step(f"Installing {', '.join(missing)}"):
        if in_build and "UV" in os.environ:  # ours would wait for that uv's lock
            wheels = requirement_wheels.download(context, needed)
            installer = context.installer_for_local_files
            result = installer.install_local(context.python, wheels, *missing, *held)
        else:
            fetched = requirement_wheels.cached(context, needed)
            links = [f"--find-links={fetched.as_uri()}"] if fetched else []
            installer = context.installer
            result = installer.install(*links, *missing, *held)
            # The installer chose the order, and so whose files won.
            for line, _ in dsl.overwritten(context.cache, context.python):
                installer.install(*links, "--force-reinstall", "--no-deps", line)
        if result.code:
            raise InstallError(
                f"the frontend's requirements could not be installed:{result.tail()}",
                "Install them yourself, or pass --no-deps: the frontend imports without them.",
            )
