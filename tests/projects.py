"""A host project, with its own git repositories, environment and cache.

Tests also import the other helpers from here.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import textwrap
from pathlib import Path
from types import MappingProxyType

import downloads
from archives import (
    as_published,
    metadata_of,
    pack,
    provenance_of,
    rezip,
    tiny_wheel,
    unzip,
)
from cudnn_vendor._settings import settings_table
from cudnn_vendor_build import _settings
from cudnn_vendor_build._cache.cache import Cache
from cudnn_vendor_build._pin.checkouts import Checkout
from folders import SavedFolder, replace, serving, snapshot, write
from miniatures import (
    ANSWER_PATCH,
    GREETING_PATCH,
    MINIATURE,
    SUBMODULE,
    fake_cudnn,
    make_host,
    set_version,
    use_nanobind_layout,
)
from programs import (
    as_an_ordinary_user,
    commit,
    environment,
    git,
    hiding,
    run,
    run_forked,
)
from venvs import PIP_RUNNER, Venv

__all__ = [
    "ANSWER_PATCH",
    "GREETING_PATCH",
    "MINIATURE",
    "PIP_RUNNER",
    "REPOSITORY",
    "SUBMODULE",
    "SUFFIX",
    "Project",
    "SavedFolder",
    "Venv",
    "as_an_ordinary_user",
    "as_published",
    "cache_at",
    "commit",
    "environment",
    "fake_cudnn",
    "git",
    "hiding",
    "metadata_of",
    "pack",
    "provenance_of",
    "read_tree",
    "refer_to_our_wheel",
    "replace",
    "rezip",
    "run",
    "run_forked",
    "serving",
    "set_version",
    "settings_at",
    "snapshot",
    "tiny_wheel",
    "unzip",
    "use_nanobind_layout",
    "write",
]

REPOSITORY = Path(__file__).resolve().parent.parent
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")
_LOGGING_LAUNCHER = '#!/bin/sh\necho "$@" >>"$COMPILED"\nexec "$@"\n'


class Project:
    """A project in `base`. With `upstream`, it has that repository as its submodule."""

    # The settings that `configure` keeps.
    defaults = MappingProxyType({})

    def __init__(self, base, upstream=None, name="host"):
        self.base = base
        self.root = base / name
        self.cache = base / "cache"
        self.checkout = self.root / SUBMODULE
        self.lock = self.root / "cudnn-frontend.lock"
        self.venv = Venv(base / "venv", tools=True)
        self.compiled = base / "compiled.txt"
        self.launcher = write(base / "launcher", _LOGGING_LAUNCHER, 0o755)
        self.variables = {
            "CUDNN_VENDOR_CACHE_DIR": self.cache,
            "CMAKE_CXX_COMPILER_LAUNCHER": self.launcher,
            "COMPILED": self.compiled,
        }
        self.configure()
        if upstream:
            make_host(self.root, upstream)

    def with_files_of(self, root):
        """Copy another project's files and repositories."""
        run("cp", "-R", f"{root}/.", self.root)
        return self

    def with_cached(self, cache, *kinds):
        """Take some kinds of entry from another cache."""
        for kind in kinds:
            copy = os.link if kind == "headers" else shutil.copy2
            shutil.copytree(
                cache / "v1" / kind, self.cache / "v1" / kind, copy_function=copy
            )
        return self

    def finding_wheels_in(self, *folders):
        """Have pip and uv look in these folders, and among the tests' downloads."""
        links = [*map(str, folders), str(downloads.LINKS)]
        self.variables.update(
            PIP_FIND_LINKS=" ".join(links),
            UV_FIND_LINKS=",".join(links),
            UV_CACHE_DIR=self.base / "uv-cache",
            UV_PYTHON=sys.executable,
        )
        return self

    def reusing_objects(self):
        """Have setuptools and CMake compile a source only if no earlier run has."""
        script = REPOSITORY / "tests/object_cache.py"
        launcher = f'"{sys.executable}" -S "{script}" "{downloads.OBJECTS}"'
        compilers = self.base / "compilers"
        # setuptools takes no launcher. The tool's own builds run `c++`.
        for name in ("gcc", "g++"):
            text = f'#!/bin/sh\nexec {launcher} "{shutil.which(name)}" "$@"\n'
            write(compilers / name, text, 0o755)
        self.variables["PATH"] = f"{compilers}:{self.env()['PATH']}"
        write(self.launcher, _LOGGING_LAUNCHER.replace("exec", f"exec {launcher}"))
        return self

    def settings(self):
        """Return the table of settings in pyproject.toml."""
        return settings_table(str(self.root))

    def configure(self, **settings):
        """Write a new pyproject.toml, with these settings and the defaults."""
        text = '[project]\nname = "host"\nversion = "1"\n'
        settings = {**self.defaults, **settings}
        if settings:
            text += "\n[tool.cudnn-vendor]\n"
        for name, value in settings.items():
            text += f"{name.replace('_', '-')} = {json.dumps(value)}\n"
        write(self.root / "pyproject.toml", text)

    def patch(self, *texts, **settings):
        """Write patches, and list them in a new pyproject.toml."""
        names = [f"patches/{number}.patch" for number in range(len(texts))]
        for name, text in zip(names, texts, strict=True):
            (self.root / name).parent.mkdir(exist_ok=True)
            (self.root / name).write_bytes(text.encode())
        self.configure(patches=names, **settings)

    def env(self, **variables):
        """Return the variables for a program that runs in this project."""
        return environment(**{**self.variables, **variables})

    def command(self, *arguments):
        """Return the command line that runs the tool in the project's environment."""
        entry = [str(self.venv.python), "-m", "build_tools.cudnn_frontend"]
        return [*entry, *map(str, arguments)]

    def tool(self, *arguments, **options):
        """Run the command in a fork, which spares it Python's start and its imports."""
        if not self.venv.has_tools:
            return self.tool_in_new_process(*arguments, **options)
        return self._tool(run_forked, *arguments, **options)

    def tool_in_new_process(self, *arguments, **options):
        """Run the command as a user does, for a test of how it starts or imports."""
        return self._tool(run, *arguments, **options)

    def _tool(self, runner, *arguments, code=0, cwd=None, **variables):
        done = runner(
            *self.command(*arguments),
            code=code,
            cwd=cwd or self.root,
            env=self.env(**variables),
        )
        assert "-v" in arguments or "unexpected " not in done.stderr, done.stderr
        return done

    def start(self, *arguments, **variables):
        """Start the command in a new process, and return at once."""
        return subprocess.Popen(
            self.command(*arguments),
            cwd=self.root,
            env=self.env(**variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def json(self, *arguments, **options):
        """Run the command with --json, and return what it prints."""
        words = list(arguments)
        end_of_options = words.index("--") if "--" in words else len(words)
        words.insert(end_of_options, "--json")
        return json.loads(self.tool(*words, **options).stdout)

    def wheel(self, *arguments, **options):
        """Run `wheel`, and return the wheel's path."""
        done = self.tool("wheel", self.base / "dist", *arguments, **options)
        return Path(done.stdout.strip())

    def uv(self, verb, *arguments, cwd=None, code=0, **variables):
        """Run uv, with no index."""
        command = ["uv", verb]
        if verb in ("sync", "lock", "run", "build"):
            command.append("--no-index")
        env = self.env(**variables)
        return run(*command, *arguments, cwd=cwd or self.root, code=code, env=env)

    def evaluate(self, code, **variables):
        """Run code that has the shim's names, and return the value of its last line."""
        code = "from cudnn_vendor import *\n" + textwrap.dedent(code)
        return self.venv.evaluate(code, cwd=self.root, **variables)

    def facts(self):
        """Return what the installed miniature says about itself."""
        return self.evaluate("import_cudnn_frontend().facts()")

    def provenance(self):
        """Return the provenance of the installed frontend."""
        return self.evaluate("info()['provenance']")

    def compiles(self):
        """Return the compiler's command lines so far, less CMake's own trials."""
        if not self.compiled.exists():
            return []
        lines = self.compiled.read_text().splitlines()
        return [line for line in lines if "cmTC_" not in line]

    def entries(self):
        """Return the folder of each wheel in the cache."""
        return sorted((self.cache / "v1" / "wheels").glob("*"))

    def empty_checkout(self):
        """Leave the submodule as a clone without --recursive does."""
        git(self.root, "submodule", "deinit", "-q", "-f", SUBMODULE)

    def drop_git(self):
        """Leave the project as an archive of it would be."""
        shutil.rmtree(self.root / ".git")
        (self.checkout / ".git").unlink(missing_ok=True)


def refer_to_our_wheel(path, our_wheels):
    """Point a pyproject.toml's direct reference to this project at its built wheel."""
    wheel = next(our_wheels.glob("cudnn_vendor-*.whl"))
    reference = f"cudnn-vendor @ {wheel.as_uri()}"
    text, count = re.subn('cudnn-vendor @ [^"]*', reference, path.read_text())
    assert count
    path.write_text(text)


def settings_at(folder="/no/such/cache", **settings):
    """Return settings for a call into the tool. A missing cache remembers nothing."""
    return _settings.Settings(Path(folder), cache_dir=Path(folder), **settings)


def cache_at(folder="/no/such/cache"):
    """Return the cache in a folder."""
    return Cache(settings_at(folder))


def read_tree(folder):
    """Return the files of a checkout, as the tool reads them."""
    return Checkout(folder, cache_at()).tree
