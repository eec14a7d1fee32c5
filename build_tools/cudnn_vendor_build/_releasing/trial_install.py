"""Install a wheelhouse into a clean environment, and import the frontend there."""

from contextlib import suppress
from pathlib import Path

from .._checks.findings import Finding, not_run, ok, problem
from .._compiling import build_environment
from .._context import Context
from .._installing import replace_installed
from .._system import interpreter, process
from .._system.errors import SettingsError
from .._system.interpreter import Interpreter
from . import wheelhouse
from .wheelhouse import REMAKE, Described


def run(
    context: Context,
    frontend: Described,
    wheels: list[Described],
    pythons: list[Interpreter],
) -> Finding:
    """Try the wheels on a Python that suits this frontend. `pythons` are preferred."""
    python = _suitable_python(frontend, [*pythons, context.python])
    if python is None:
        text = f"no Python here suits {frontend.path.name}"
        return not_run("install", text, "Give --python.")

    result = _install_and_import(context, python, frontend.path.parent, wheels)
    if result.code:
        text = f"on Python {python.version}:{result.tail(4)}"
        return problem("install", text, REMAKE)
    text = f"installs offline and imports in a clean Python {python.version}"
    return ok("install", text)


def _suitable_python(
    wheel: Described, preferred: list[Interpreter]
) -> Interpreter | None:
    candidates = [*preferred, interpreter.inspect()]
    # The tag 311 stands for 3.11, and PATH may have no Python of that name.
    minor = wheel.python_tag[1:]
    with suppress(SettingsError):
        candidates.append(interpreter.inspect(f"3.{minor}"))
    for python in candidates:
        if python.suits(wheel.path.name):
            return python
    return None


def _install_and_import(
    context: Context, python: Interpreter, folder: Path, wheels: list[Described]
) -> process.Result:
    """Return the result of the install if that fails, and else that of the import."""
    with context.cache.scratch() as scratch:
        clean = build_environment.make_venv(scratch / "venv", python)
        requirements = scratch / wheelhouse.REQUIREMENTS
        requirements.write_bytes(wheelhouse.requirements_file(wheels))

        installer = context.with_python(python).installer_for_local_files
        options = ("--no-deps", "--require-hashes", f"-r{requirements}")
        result = installer.install_local(clean, folder, *options)
        if result.code:
            return result
        return replace_installed.try_import(clean, Path(clean.site), "-I")
