"""A project in which a problem is brought about, and its remedy is typed."""

import json
import shlex
import shutil
import sys
import zipfile
from pathlib import Path
from typing import NamedTuple

from projects import PIP_RUNNER, Project, commit, pack, run, run_forked, unzip, write

from .rows import Problem

FRONTEND = "nvidia-cudnn-frontend"
DSL = "nvidia-cutlass-dsl"
# The last release needs a newer DSL than the others.
_NEEDS = {"1.22.0": [], "1.23.0": [], "1.32.0": [f"{DSL}>=4.8"]}
# pip and the tool read the metadata of every package that they can see, which is slow.
_FINDER_OF_TOOLS = """
    import sys
    from importlib.machinery import PathFinder

    class Finder:
        def find_spec(self, name, path=None, target=None):
            return PathFinder.find_spec(name, {folders!r}) if path is None else None

    sys.meta_path.append(Finder())
"""


class Props(NamedTuple):
    """What is made once, for all the scenes."""

    upstream: Path  # the miniature's repository
    locked_host: Path  # a project with that as its submodule, and a lock
    releases: Path  # a folder with the miniature's published wheels
    warm_cache: Path


def publish_releases(wheel, folder):
    """Write the miniature's published 1.23.0 to a folder, under several versions."""
    for version, needs in _NEEDS.items():
        files = {}
        for name, data in unzip(wheel).items():
            if name.endswith(("METADATA", "__init__.py")):
                data = data.replace(b"1.23.0", version.encode())
            if name.endswith("METADATA"):
                lines = "".join(f"\nRequires-Dist: {need}" for need in needs)
                data = data.replace(b"\nVersion:", f"{lines}\nVersion:".encode())
            if name.endswith("_version.h"):
                minor = version.split(".")[1]
                data = data.replace(b"VERSION 23", f"VERSION {minor}".encode())
            files[name.replace("1.23.0", version)] = data
        pack(files, folder)


class Stage(Project):
    """A project that pins nothing yet, whose only index is a folder of small wheels."""

    def __init__(self, base, props):
        super().__init__(base)
        self.props = props
        self.pyproject = self.root / "pyproject.toml"
        self.package = self.venv.site / "cudnn"
        self.index = shutil.copytree(props.releases, base / "index")
        self.variables["PIP_FIND_LINKS"] = self.index
        self.variables["CUDNN_VENDOR_REPOSITORY"] = props.upstream
        # These are where the user types, and what they add to `check` or `doctor`.
        self.cwd = self.root
        self.flags = []
        self.has_backend = False
        self.report = []
        self._hide_metadata_of_tools()

    def _hide_metadata_of_tools(self):
        """Let the environment import the tests' packages, but not list them."""
        self._usual_tools = (self.venv.site / "tools.pth").read_text()
        finder = _FINDER_OF_TOOLS.format(folders=sys.path)
        write(self.venv.site / "finder_of_tools.py", finder)
        write(self.venv.site / "tools.pth", "import finder_of_tools\n")
        (self.venv.site / "pip").symlink_to(PIP_RUNNER.parent)

    def with_usual_tools(self):
        """Show the tests' packages as installed, for a build or a new process."""
        write(self.venv.site / "tools.pth", self._usual_tools)
        return self

    def with_submodule(self):
        """Pin the submodule at 1.23.0, with a lock that is committed."""
        return self.with_files_of(self.props.locked_host)

    def with_build_cached(self):
        """Spare `install` the compiling of the submodule."""
        self.with_usual_tools()
        return self.with_cached(self.props.warm_cache, "headers", "wheels")

    def with_release_pinned(self, version="1.23.0", **settings):
        """Pin a published release."""
        self.defaults = {"version": version}
        self.configure(**settings)
        return self

    def with_release_installed(self, version="1.23.0"):
        """Put a published frontend in the environment."""
        return self.with_installed(next(self.index.glob(f"*frontend-{version}-*")))

    def with_installed(self, wheel):
        """Put a wheel's files in the environment, whatever it requires."""
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(self.venv.site)
        return self

    def with_shim(self):
        """Write the shim into the package `mine`, commit it, and return its path."""
        write(self.root / "mine/__init__.py", "")
        self.tool("init", "--shim", "mine")
        commit(self.root)
        return self.root / "mine/_cudnn_vendor.py"

    def add_to_project_table(self, key, value):
        """Add a line to the [project] table of pyproject.toml."""
        line = f"{key} = {json.dumps(value)}\n"
        text = self.pyproject.read_text().replace("[project]\n", f"[project]\n{line}")
        self.pyproject.write_text(text)

    def problems(self, command):
        """Run `check` or `doctor`, and return the problems in its report."""
        report = self.json(*command, *self.flags, code=None, cwd=self.cwd)
        problems = []
        for finding in report["findings"]:
            # The miniature works with no backend, so that is always a problem.
            is_excused = finding["topic"] == "backend" and not self.has_backend
            if finding["status"] == "problem" and not is_excused:
                text = f"{finding['text']}\n{finding['remedy']}"
                problems.append(Problem(finding["topic"], text))
        return problems

    def type(self, line):
        """Run a command line as a shell would, and return what it prints."""
        for command in line.split(" && "):
            done = self._run(command)
        return done.stdout

    def _run(self, command):
        """Run one command. The tool and pip start in a fork, to save time."""
        options = {"cwd": self.cwd, "env": self.env()}
        python = str(self.venv.python)
        program, *arguments = shlex.split(command)
        if program == python:
            return run_forked(python, *arguments, **options)
        if Path(program).name == "cudnn-vendor":
            return run_forked(python, "-m", "cudnn_vendor_build", *arguments, **options)
        if program == "pip":
            # With no --python, it would change the tests' own environment.
            assert "--python" in arguments
        return run("bash", "-c", command, **options)
