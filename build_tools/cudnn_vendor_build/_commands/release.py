"""Assemble a wheelhouse. The folder appears whole and verified, or not at all."""

import importlib.util
import shutil
import sys
from argparse import Namespace
from pathlib import Path

from .._cache.cache import Cache
from .._compiling import build_environment
from .._context import Context
from .._formats import wheel_writer
from .._pin import resolve
from .._pin.pins import ResolvedPin
from .._releasing import artifacts, verify, wheelhouse
from .._settings import Settings
from .._system import disk, errors, interpreter, process, report
from .._system.errors import (
    COMMAND,
    BuildError,
    SettingsError,
    SourceError,
    ToolchainError,
)
from .._system.interpreter import Interpreter
from .._wheels import obtain
from . import check
from ._front import Output, path_output, settings_of


def run(
    context: Context, folder: Path, pythons: list[Interpreter], added: list[Path]
) -> Path:
    """Make the folder, with a frontend for each Python and the `added` files."""
    folder = folder.resolve()
    pin = resolve.resolve(context)
    _refuse_loose_source(context.settings, pin)
    with errors.failing_as(
        SettingsError, "Give --add the path of a wheel or an sdist."
    ):
        for path in added:
            artifacts.read(path)
    if obtain.is_compiled(context.settings, pin):
        _need_auditwheel()

    cache = context.cache
    draft = folder.with_name(f".{folder.name}.partial")
    with cache.mutex(f"release-{disk.digest_of(str(folder))[:16]}"):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise SettingsError(
                f"{folder} exists, and is not empty", "Remove it, or name another."
            )
        try:
            disk.remove(draft)
            draft.mkdir(parents=True)
            for python in {python.suffix: python for python in pythons}.values():
                _add_frontend(
                    obtain.to_share(
                        context.with_python(python),
                        pin,
                    ).path,
                    draft,
                    cache,
                )
            for path in added:
                if (draft / path.name).exists():
                    raise SettingsError(
                        f"{path.name} is given twice", "Leave one --add out."
                    )
                shutil.copyfile(path, draft / path.name)
            wheels, sdists = wheelhouse.wheels_in(draft), wheelhouse.sdists_in(draft)
            disk.write_tree(draft, wheelhouse.index_files(wheels, sdists))
            _must_verify(context, pin, draft, pythons)
            disk.move(draft, folder)
        finally:
            disk.remove(draft)
    return folder


def main(arguments: Namespace) -> Output:
    context = Context(settings_of(arguments))
    root = context.settings.root
    pythons = [
        interpreter.target(python, root) for python in arguments.python or [None]
    ]
    added = [Path(path) for path in arguments.add]
    return path_output(run(context, Path(arguments.folder), pythons, added))


def _refuse_loose_source(settings: Settings, pin: ResolvedPin) -> None:
    if pin.edited:
        names = ", ".join((pin.edits or ["its content is not the lock's"])[:3])
        raise SourceError(
            f"the checkout has uncommitted edits ({names}), so nobody could rebuild this release",
            "Restore the checkout, and carry the change as a patch.",
        )
    if settings.allow_unpinned:
        return
    if pin.folder and pin.edited is None:
        raise SourceError(
            "with neither git nor a lock, nothing shows that the checkout is unedited",
            f"Run `{COMMAND} pin`, or pass --allow-unpinned.",
        )
    for finding in check.of_pin(settings, pin):
        if finding.exit_code:
            raise SourceError(finding.text, finding.remedy)


def _need_auditwheel() -> str:
    """Return the PATH to run it with."""
    path = build_environment.search_path(interpreter.inspect())
    if not importlib.util.find_spec("auditwheel") or not shutil.which(
        "patchelf", path=path
    ):
        raise ToolchainError(
            "a release needs auditwheel and patchelf",
            f"Run `{sys.executable} -m pip install 'auditwheel>=6.4' patchelf`.",
        )
    return path


def _add_frontend(wheel: Path, draft: Path, cache: Cache) -> None:
    if "manylinux" in wheel.name:  # the published module, which NVIDIA has tagged
        shutil.copyfile(wheel, draft / wheel.name)
        return
    env = process.environment(
        PATH=_need_auditwheel(), SOURCE_DATE_EPOCH=wheel_writer.EPOCH
    )
    repair = (
        sys.executable,
        "-m",
        "auditwheel",
        "repair",
        "--exclude=libcu*",
        "--exclude=libnv*",
    )
    with cache.scratch() as scratch, report.step(f"Tagging {wheel.name}"):
        command = [*repair, f"--wheel-dir={scratch}/out", str(wheel)]
        result = process.run(command, env=env | {"TMPDIR": str(scratch)})
        if result.code:
            raise BuildError(
                f"auditwheel could not tag {wheel.name}:{result.tail(4)}",
                "Upgrade auditwheel, or build in a manylinux image.",
            )
        repaired = next((scratch / "out").glob("*.whl"))
        shutil.copyfile(repaired, draft / repaired.name)


def _must_verify(
    context: Context, pin: ResolvedPin, draft: Path, pythons: list[Interpreter]
) -> None:
    with report.step("Verifying the wheelhouse"):
        findings = verify.run(context, pin, draft, pythons)
        for finding in findings:
            if finding.status == "note":
                report.warn(f"{finding.text}. {finding.remedy}")
        if failed := [
            f"{f.topic}: {f.text}. {f.remedy}" for f in findings if f.exit_code
        ]:
            raise errors.CudnnVendorError(
                "the release fails verification:" + errors.bullets(failed)
            )
