"""Import the tool and pip once, and run each request in a fork that poses as a Python.

`forks.py` starts this script. A request is one line of JSON on standard input, and the
answer is the exit code. Nothing that a command does outlives its fork, and the product
needs no hook for it.
"""

import atexit
import gc
import importlib
import json
import os
import pkgutil
import runpy
import signal
import site
import subprocess
import sys
import sysconfig
import tempfile
import traceback
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

from forks import read_at_start

TIMEOUT_SECONDS = 300
# The tool imports these only when it needs them.
LIBRARIES = (
    "build",
    "elftools.elf.elffile",
    "filelock",
    "importlib.metadata",
    "installer",
    "packaging.markers",
    "packaging.requirements",
    "packaging.utils",
    "platformdirs",
    "tomlkit",
)
# These import setuptools, or are scripts for other interpreters.
NOT_FOR_THE_COMMAND = ("._build_hooks.setuptools", ".hooks", ".backend", ".probes.")
REAL_PYTHON = Path(sys.executable).resolve()
TEST_PACKAGES = sysconfig.get_path("purelib")
# The first entry is this script's folder, and the site folders follow the library.
STANDARD_LIBRARY = sys.path[1 : sys.path.index(site.getsitepackages()[0])]
# The tool words some remedies as it is imported, before a fork knows who it is.
PLACEHOLDER = "/no/such/python"
COMMAND_AT_IMPORT = f"{PLACEHOLDER} -m cudnn_vendor_build"


def serve():
    """Answer requests until standard input is closed."""
    import_libraries_of_pip()
    import_the_tool()
    subprocess.Popen = PopenThatForksPip
    gc.freeze()
    for line in sys.stdin:
        request = json.loads(line)
        child = os.fork()
        if child == 0:
            take_over_streams(request["stdout"], request["stderr"])
            os.chdir(request["cwd"])
            os.umask(request["umask"])
            signal.alarm(TIMEOUT_SECONDS)
            become(request["command"], request["env"])
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


def import_libraries_of_pip():
    """Import what pip takes most of its time to load."""
    with warnings.catch_warnings():
        importlib.import_module("pip._internal.cli.main")
        importlib.import_module("pip._internal.commands.install")
        importlib.import_module("pip._internal.resolution.resolvelib.resolver")
    # These look at the environment as they are imported, so each fork does that anew.
    for name in list(sys.modules):
        if name.startswith(("pip._internal", "pip._vendor.pkg_resources")):
            del sys.modules[name]
    del sys.modules["pip"]._internal
    vars(sys.modules["pip._vendor"]).pop("pkg_resources", None)


def import_the_tool():
    """Import all that a command may need. A module that fails is left to the command."""
    sys.executable = PLACEHOLDER
    package = importlib.import_module("cudnn_vendor_build")
    modules = pkgutil.walk_packages(package.__path__, "cudnn_vendor_build.")
    for name in (*LIBRARIES, *(module.name for module in modules)):
        if name.endswith(".__main__"):
            continue
        if not any(part in name for part in NOT_FOR_THE_COMMAND):
            with suppress(ImportError):
                importlib.import_module(name)


class PopenThatForksPip(subprocess.Popen):
    """Starts the tool's pip as a fork of the tool, and any other program as usual."""

    def __init__(self, args, **options):
        env = dict(options.get("env") or os.environ)
        if is_our_pip(args) and read_at_start(env) == read_at_start(os.environ):
            sys.stdout.flush()
            # This runs once the child has its streams and its session, and never ends.
            options["preexec_fn"] = partial(become_pip, list(map(str, args)), env)
        super().__init__(args, **options)


def is_our_pip(command):
    """Whether a command runs the pip that is imported here, in a venv of this Python."""
    words = list(map(str, command))
    if len(words) < 3 or not words[1].endswith("/run_pip.py"):
        return False
    python = Path(words[0])
    settings = python.parent.parent / "pyvenv.cfg"
    return (
        Path(words[2], "pip").resolve() == Path(TEST_PACKAGES, "pip").resolve()
        and python.resolve() == REAL_PYTHON
        and settings.is_file()
        and "include-system-site-packages = false" in settings.read_text()
    )


def become_pip(command, env):
    """Drop what the tool holds, as starting a program would, and run pip."""
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    atexit._clear()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_IGN)
    become(command, env)


def take_over_streams(stdout, stderr):
    """Read nothing, and write to two files."""
    for number, path in enumerate((os.devnull, stdout, stderr)):
        descriptor = os.open(path, os.O_RDWR)
        os.dup2(descriptor, number)
        os.close(descriptor)


def become(command, env):
    """Do what `os.execve` would for `python -m MODULE ...` or `python SCRIPT ...`."""
    code = 1
    try:
        os.environ.clear()
        os.environ.update(env)
        tempfile.tempdir = None
        enter_environment(command[0])
        sys.orig_argv = list(command)
        reword_remedies()
        run_program(command)
        code = 0
    except SystemExit as stop:
        code = exit_code(stop)
    except BaseException:
        traceback.print_exc()
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


def enter_environment(python):
    """Give `sys` and `sysconfig` the values that a virtual environment's Python has."""
    prefix = str(Path(python).parent.parent)
    sys.executable = python
    sys.prefix = sys.exec_prefix = prefix
    sysconfig.get_config_vars().update(
        base=prefix, platbase=prefix, prefix=prefix, exec_prefix=prefix
    )
    sys.path[:] = STANDARD_LIBRARY
    sys.path_importer_cache.clear()
    site.PREFIXES = [prefix]
    site.addsitepackages(None)
    site.execsitecustomize()


def reword_remedies():
    """Put this fork's own command into the constants that name it."""
    command = sys.modules["cudnn_vendor_build._system.own"].command()
    for module_name, module in sys.modules.items():
        if module_name.startswith("cudnn_vendor_build"):
            for name, value in vars(module).items():
                if isinstance(value, str) and COMMAND_AT_IMPORT in value:
                    setattr(module, name, value.replace(COMMAND_AT_IMPORT, command))


def run_program(command):
    """Run a module or a script as `__main__`."""
    if command[1] == "-m":
        sys.argv = list(command[2:])
        sys.path.insert(0, os.getcwd())
        runpy.run_module(command[2], run_name="__main__", alter_sys=True)
    else:
        sys.argv = list(command[1:])
        sys.path.insert(0, os.path.dirname(command[1]))
        runpy.run_path(command[1], run_name="__main__")


def exit_code(stop):
    """Return the code that Python ends with for a `SystemExit`."""
    if stop.code is None or isinstance(stop.code, int):
        return stop.code or 0
    print(stop.code, file=sys.stderr)
    return 1


if __name__ == "__main__":
    serve()
