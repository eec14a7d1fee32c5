"""The guides for uv, Docker and Renovate work for the README's project."""

import json
import re
import shutil

import pytest
from installer_versions import UVS, uv_program

import downloads
from indexes import frontend_wheel
from projects import REPOSITORY, Project, Venv, run, write

pytestmark = pytest.mark.slow
MINE = """\
[project]
name = "mine"
version = "1.25.0"
dependencies = ["packaging", "nvidia-cudnn-frontend>=1.25.0"]
"""
CACHE_MOUNT = "--mount=type=cache,target=/root/.cache "
OUR_URL = "git+https://HOST/PATH/cudnn-vendor@COMMIT"


def blocks(page, language):
    text = (REPOSITORY / "docs" / page).read_text()
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


@pytest.fixture
def mine(tmp_path):
    """The README's project, pinned to a tiny 1.25.0. There is also a 1.26.0."""
    mine = Project(tmp_path)
    mine.links = tmp_path / "links"
    for version in ("1.25.0", "1.26.0"):
        frontend_wheel(mine.links, version)
    mine.pyproject = write(mine.root / "pyproject.toml", MINE)
    write(mine.root / "src/mine/__init__.py", "")
    mine.variables["PIP_FIND_LINKS"] = mine.links
    mine.tool("init", "1.25.0", "--shim", "src/mine")
    return mine


def our_wheel(our_wheels):
    return next(our_wheels.glob("cudnn_vendor-*.whl"))


def offer_wheels(mine, our_wheels):
    """Give every pip and uv only the tiny frontends and our wheels, and no index."""
    mine.finding_wheels_in()
    mine.variables.update(
        PIP_FIND_LINKS=f"{mine.links} {our_wheels}",
        UV_FIND_LINKS=f"{mine.links},{our_wheels}",
        UV_CONFIG_FILE=write(mine.base / "uv.toml", "no-index = true"),
    )


def build_layer(mine, dockerfile, **variables):
    """Do what Docker would with COPY and RUN, in an empty folder with a new cache."""
    image = mine.base / "image"
    image.mkdir()
    env = mine.env(CUDNN_VENDOR_CACHE_DIR=mine.base / "image-cache", **variables)
    for line in dockerfile.splitlines():
        instruction, _, rest = line.partition(" ")
        if instruction == "RUN":
            run("sh", "-c", rest.removeprefix(CACHE_MOUNT), cwd=image, env=env)
            continue
        *sources, destination = rest.split()
        for source in sources:
            if (mine.root / source).is_dir():
                shutil.copytree(mine.root / source, image / destination)
            else:
                shutil.copy(mine.root / source, image / destination)
    return image


def test_the_dockerfile_for_pip(mine, our_wheels):
    offer_wheels(mine, our_wheels)
    system = Venv(mine.base / "system").link(downloads.unpacked("pip"))
    write(system.folder / "bin/pip", '#!/bin/sh\nexec python -m pip "$@"\n', 0o755)
    dockerfile, _ = blocks("containers.md", "dockerfile")
    dockerfile = dockerfile.replace(OUR_URL, our_wheel(our_wheels).as_uri())
    build_layer(mine, dockerfile, PATH=f"{system.folder}/bin:/usr/bin:/bin")
    assert system.evaluate("import cudnn\ncudnn.__version__") == "1.25.0"


@pytest.mark.parametrize("installer", UVS)
def test_the_tool_outlives_uv_sync_and_the_dockerfile_for_uv_works(
    mine, our_wheels, installer
):
    offer_wheels(mine, our_wheels)
    programs = mine.base / "bin"
    programs.mkdir()
    if installer == "uv":
        (programs / "uv").symlink_to(shutil.which("uv", path=mine.env()["PATH"]))
    else:
        (programs / "uv").symlink_to(uv_program(installer))
    mine.variables.update(
        PATH=f"{programs}:/usr/bin:/bin",
        UV_TOOL_DIR=mine.base / "tools",
        UV_TOOL_BIN_DIR=programs,
        VIRTUAL_ENV=None,
    )

    def shell(commands):
        commands = commands.replace("PATH/TO/cudnn-vendor", str(our_wheel(our_wheels)))
        run("sh", "-ec", commands, cwd=mine.root, env=mine.env())

    install, adopt = blocks("uv.md", "bash")
    shell(install)
    shell(adopt)
    shell("cudnn-vendor check")

    _, dockerfile = blocks("containers.md", "dockerfile")
    image = build_layer(mine, dockerfile)
    assert list(image.glob(".venv/lib/*/*/nvidia_cudnn_frontend-1.25.0+*"))


def changed_as_by_renovate(text, new_version):
    """Apply the guide's patterns, each within what the one before it matched."""
    (settings,) = blocks("upgrading.md", "json")
    (manager,) = json.loads(settings)["customManagers"]
    assert re.search(manager["managerFilePatterns"][0].strip("/"), "pyproject.toml")
    start, end = 0, len(text)
    for pattern in manager["matchStrings"]:
        # Python spells a named group in its own way.
        (match,) = re.compile(pattern.replace("(?<", "(?P<")).finditer(text, start, end)
        start, end = match.span()
    start, end = match.span("currentValue")
    return text[:start] + new_version + text[end:]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_renovates_patterns_move_the_pin_and_nothing_else(mine, newline):
    text = mine.pyproject.read_text() + '\n[tool.other]\nversion = "1.25.0"\n'
    changed = changed_as_by_renovate(text.replace("\n", newline), "1.26.0")
    mine.pyproject.write_bytes(changed.encode())
    assert mine.json("pin", "--follow")["version"] == "1.26.0"
    mine.tool("check", "--no-installed")
    assert mine.pyproject.read_text().count("1.26.0") == 1


def test_a_member_of_a_workspace_is_advised_to_add_the_backend(mine, our_wheels):
    offer_wheels(mine, our_wheels)
    workspace = f'[tool.uv.workspace]\nmembers = ["{mine.root.name}"]'
    write(mine.base / "pyproject.toml", workspace)
    run("uv", "sync", cwd=mine.root, env=mine.env(VIRTUAL_ENV=None))
    done = mine.tool("doctor", "--python", mine.base / ".venv", code=1)
    assert f"uv add --project {mine.root} nvidia-cudnn-cu13" in done.stdout
