"""The README works from top to bottom, with pip and with uv, on real releases."""

import os
import re
import shutil
from pathlib import Path

import pytest

import downloads
from projects import REPOSITORY, Project, Venv, commit, git, replace, run, write
from shown_output import assert_matches, assert_shown

RELEASES = ("1.25.0", "1.26.0", "1.27.0", "1.28.0", "1.30.0", "1.31.0", "1.35.1")
MINE = """\
[project]
name = "mine"
version = "1"
dependencies = ["packaging", "nvidia-cudnn-frontend>=1.25"]

[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
"""
MEETS_THE_BUG = 'python -c "import cudnn; cudnn.experimental"'
README = (REPOSITORY / "README.md").read_text()
BLOCKS = re.findall(r"(?ms)^```(\w+)\n(.*?)^```", README)


def position_of(phrase):
    """Return where the README's first block of code with a phrase is."""
    return next(
        position
        for position, (kind, code) in enumerate(BLOCKS)
        if kind != "text" and phrase in code
    )


def block_with(phrase):
    return BLOCKS[position_of(phrase)][1]


class Reader:
    """Someone who types the README's commands in a project of their own."""

    def __init__(self, base, our_wheels, installer):
        self.installer = installer
        self.ours = next(our_wheels.glob("cudnn_vendor-*.whl"))
        self.project = Project(base)
        self.root = self.project.root
        links = base / "links"
        shutil.copytree(our_wheels, links, ignore=shutil.ignore_patterns("source"))
        for wheel in [*map(downloads.frontend_wheel, RELEASES), downloads.wheel("pip")]:
            (links / wheel.name).symlink_to(wheel)
        self.project.finding_wheels_in(links)
        self.project.variables.update(
            PIP_FIND_LINKS=links,
            UV_FIND_LINKS=links,
            UV_TOOL_DIR=base / "uv-tools",
            UV_TOOL_BIN_DIR=base / "bin",
            VIRTUAL_ENV=None,
        )
        write(self.root / "pyproject.toml", MINE)
        write(self.root / "src/mine/__init__.py", "")
        write(self.root / ".gitignore", ".venv\n*.egg-info\n__pycache__\n")
        git(self.root, "init", "-q")
        commit(self.root)

    def types(self, commands, code=0):
        """Run a shell's commands, and return all that they print."""
        commands = commands.replace("PATH/TO/cudnn-vendor", str(self.ours))
        if self.installer == "uv":
            commands = as_on_uv(commands)
        programs = [self.root / ".venv/bin", self.project.base / "bin"]
        path = os.pathsep.join([*map(str, programs), self.project.env()["PATH"]])
        env = self.project.env(PATH=path)
        script = f"exec 2>&1\n{commands}"
        return run("bash", "-ec", script, cwd=self.root, env=env, code=code).stdout

    def follows(self, phrase, code=0):
        """Run a block of commands, and check the output that the README shows."""
        position = position_of(phrase)
        output = self.types(BLOCKS[position][1], code)
        kind, shown = BLOCKS[position + 1]
        assert kind == "text"
        if self.installer == "uv":
            shown = shown_on_uv(shown)
        assert_matches(shown, output)
        return output

    def sets_up_an_environment(self):
        if self.installer == "uv":
            self.types("uv tool install PATH/TO/cudnn-vendor; uv sync")
            return
        Venv(self.root / ".venv").pip("install", "pip", env=self.project.env())
        self.types(block_with("pip install PATH") + "pip install -e .")

    def moves_to_a_fresh_clone(self):
        commit(self.root)
        clone = self.root.with_name("clone")
        git(self.root, "clone", "-q", ".", clone)
        self.root = clone
        self.sets_up_an_environment()
        self.types("cudnn-vendor install")


def as_on_uv(commands):
    """Change commands as the README's section on uv says to."""
    either_name = r"(cudnn-vendor|python -m build_tools.cudnn_frontend)"
    commands = re.sub(rf"(?m)^{either_name} install$", "uv sync", commands)
    return re.sub(r"(?m)^cudnn-vendor init .*", r"\g<0> --uv", commands)


def shown_on_uv(shown):
    """Change output in the same way, and leave out what only pip's users see."""
    shown = shown.replace("run `cudnn-vendor install`", "run `uv sync`")
    shown = shown.replace("_cudnn_vendor.py, cudnn-frontend.lock", "...")
    return re.sub(r"(?m)^.*(Installed|pip install).*\n", "", shown)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_readme_works_from_top_to_bottom(tmp_path, our_wheels, installer):
    reader = Reader(tmp_path, our_wheels, installer)
    reader.sets_up_an_environment()
    commit(reader.root)

    scales = write(reader.root / "src/mine/scales.py", block_with("SCALE_TYPE"))
    reader.follows("cudnn-vendor audit", code=1)
    scales.unlink()
    doctoring = reader.follows("cudnn-vendor doctor", code=1)
    reader.follows("cudnn-vendor run", code=1)
    bisecting = reader.follows("cudnn-vendor bisect")
    if installer == "uv":
        assert "Run `uv add --project" in doctoring
        assert re.search(r"init 1.30.0 --uv\n.* patch add .*\n  uv sync", bisecting)
    assert git(reader.root, "status", "--porcelain") == ""

    adopting = reader.follows("cudnn-vendor init")
    reader.types(block_with("python -m build_tools"))
    write(reader.root / "src/mine/__init__.py", block_with("Frontend(__file__)"))
    importing = reader.types('python -c "import mine"')
    assert_shown("README.md", "slow path", importing)
    on_uv = f"uv add --project {reader.root}"
    assert f"Run `{on_uv if installer == 'uv' else 'pip install'} " in importing
    commit(reader.root)
    if installer == "pip":
        the_guides_show_this_project(reader, adopting)

    editing = reader.follows("patch edit")
    package = Path(editing.splitlines()[-1], "python/cudnn/__init__.py")
    write(package, package.read_text() + block_with("as experimental"))
    reader.types(MEETS_THE_BUG, code=1)
    saving = reader.follows("patch save")
    reader.types(MEETS_THE_BUG)
    assert "nvidia-cudnn-frontend>=1.25" in (reader.root / "pyproject.toml").read_text()

    reader.moves_to_a_fresh_clone()
    reader.types(f"{MEETS_THE_BUG}; cudnn-vendor check")
    dropping = reader.follows("patch drop")
    reader.types(f"{MEETS_THE_BUG}; cudnn-vendor check; python -c 'import mine'")

    replace(reader.root / "pyproject.toml", 'accept = ">=1.25"', 'accept = ">=1.28"')
    reader.types("cudnn-vendor pin; cudnn-vendor check")
    assert "nvidia-cudnn-frontend>=1.28" in (reader.root / "pyproject.toml").read_text()

    if installer == "pip":
        assert_shown("docs/patching.md", "Edit the files", editing)
        assert_shown("docs/patching.md", "Changed patches", saving)
        assert_shown("docs/patching.md", "Dropped patches", dropping)
        the_hook_records_the_pin(reader)


def the_guides_show_this_project(reader, adopting):
    assert_shown("docs/adopting.md", "Wrote", adopting)
    assert_shown("docs/adopting.md", "lock:", reader.types("cudnn-vendor check"))
    doctoring = reader.types("cudnn-vendor doctor", code=1)
    assert_shown("docs/troubleshooting.md", "known defect", doctoring)


def the_hook_records_the_pin(reader):
    assert '`"cudnn-vendor @ file:///PATH/TO/cudnn-vendor"`' in README
    requires = f'["setuptools", "cudnn-vendor @ file://{reader.ours}"]'
    replace(reader.root / "pyproject.toml", '["setuptools"]', requires)
    write(reader.root / "setup.py", block_with("setup_kwargs"))
    reader.types("pip install .")
    (record,) = reader.root.glob(".venv/lib/*/site-packages/mine/cudnn-frontend.json")
    assert "1.35.1" in record.read_text()
