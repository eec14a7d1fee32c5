"""`install` destroys nothing that cannot be had again."""

import itertools
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import downloads
import shown_output
from indexes import frontend_wheel
from projects import Project, replace, run, unzip, write

GRAPH = "def plan():\n    return 'slow'\n"
RELEASES = {
    "1.23.0": {"cudnn/graph.py": GRAPH, "cudnn/old.py": "# old\n"},
    "1.24.0": {
        "cudnn/graph.py": GRAPH + "\n" * 9 + "# more\n",
        "cudnn/new.py": "# new\n",
        "cudnn/kernels/__init__.py": "",
        "include/cudnn_frontend/new.h": "// new\n",
    },
    "1.25.0": {"cudnn/graph.py": "# rewritten\n"},
}


@pytest.fixture
def host(tmp_path):
    """A project that pins the first of some tiny releases."""
    host = Project(tmp_path)
    host.wheels = {
        version: frontend_wheel(tmp_path / "links", version, files=files)
        for version, files in RELEASES.items()
    }
    host.variables["PIP_FIND_LINKS"] = tmp_path / "links"
    host.configure(version="1.23.0")
    return host


def kept_folder(said):
    return Path(re.search(r"are kept in (.*?): ", said)[1])


def add_the_patch(host, said):
    """Run the `patch add` that a message gives."""
    command = shlex.split(re.search(r"`[^`]* (patch add [^`]*)`", said)[1])
    host.tool(*command, "--offline")


def frontend_files(site):
    paths = [*site.glob("cudnn/**/*"), *site.glob("include/**/*")]
    return {
        str(path.relative_to(site)): path.read_bytes()
        for path in paths
        if path.is_file() and path.suffix != ".pyc"
    }


def files_of(wheel):
    return {name: data for name, data in unzip(wheel).items() if "-info/" not in name}


@pytest.mark.parametrize(
    "saved",
    [
        b"from . import helper\ndef plan():\n    return 'fast'",
        b"\xef\xbb\xbffrom . import helper\r\ndef plan():\r\n    return 'fast'\r\n",
    ],
)
def test_an_edit_by_hand_becomes_a_patch_that_patch_add_takes(host, saved):
    host.tool("install")
    package = host.venv.site / "cudnn"
    (package / "graph.py").write_bytes(saved)
    write(package / "helper/__init__.py", "")
    said = host.tool("install").stderr
    assert (package / "graph.py").read_text() == GRAPH
    assert (kept_folder(said) / "cudnn/graph.py").read_bytes() == saved
    shown_output.assert_shown("docs/building.md", "edited by hand", said)

    add_the_patch(host, said)
    shutil.rmtree(package / "helper")
    assert "are kept" not in host.tool("install").stderr
    assert host.venv.evaluate("import cudnn.graph\ncudnn.graph.plan()") == "fast"
    host.tool("check")


def test_an_edit_to_what_pip_installed_follows_the_pin_to_another_release(host):
    host.venv.pip("install", host.wheels["1.23.0"])
    replace(host.venv.site / "cudnn/old.py", "old", "edited")
    host.configure(version="1.25.0")
    said = host.tool("install").stderr
    assert "does not apply" in said and "patch add" not in said
    (patch,) = kept_folder(said).glob("*.patch")
    assert "-# old\n+# edited\n" in patch.read_text()


def test_a_second_edit_is_made_against_the_patched_build(host):
    host.tool("install")
    for old, new in (("slow", "fast"), ("fast", "faster")):
        replace(host.venv.site / "cudnn/graph.py", old, new)
        add_the_patch(host, host.tool("install").stderr)
        host.tool("install")
        assert new in (host.venv.site / "cudnn/graph.py").read_text()


def test_a_file_in_the_way_is_set_aside_and_any_other_stays(host):
    host.tool("install")
    site = host.venv.site
    in_the_way = [
        "cudnn/_compiled_module.backup.so",
        "cudnn/new.py",
        "cudnn/graph/__init__.py",
        "cudnn/kernels",
        "include/cudnn_frontend/new.h",
    ]
    for name in [*in_the_way, "cudnn/notes.txt"]:
        write(site / name, "# mine")
    host.configure(version="1.24.0")
    said = host.tool("install").stderr
    for name in in_the_way:
        assert name in said and (kept_folder(said) / name).read_text() == "# mine"
    assert f"stay in {site}: cudnn/notes.txt" in said
    expected = files_of(host.wheels["1.24.0"]) | {"cudnn/notes.txt": b"# mine"}
    assert frontend_files(site) == expected


@pytest.mark.parametrize("lost", ["RECORD", "dist-info"])
def test_a_copy_with_no_record_is_kept_whole_and_none_of_it_stays(by_version, lost):
    site = by_version.venv.site
    shutil.copytree(downloads.frontend("1.28.0"), site, dirs_exist_ok=True)
    before = frontend_files(site)
    (metadata,) = site.glob("nvidia_cudnn_frontend-*")
    if lost == "RECORD":
        (metadata / "RECORD").unlink()
    else:
        shutil.rmtree(metadata)
    of_others = {"cudnn/plugin.py": b"", "include/other.h": b""}
    for name in of_others:
        write(site / name, "")
    write(site / "plugin-1.dist-info/RECORD", "cudnn/plugin.py,,\n")

    said = by_version.tool("install").stderr
    clean = files_of(downloads.frontend_wheel("1.23.0"))
    assert frontend_files(site) == clean | of_others
    assert frontend_files(kept_folder(said)) == before
    by_version.tool("check")


KILL_BETWEEN_TWO_MOVES = """
    import os, sys
    from cudnn_vendor_build._cli import main
    from cudnn_vendor_build._system import disk

    def move(old, new, move=disk.move):
        move(old, new)
        if new.name == "cudnn.old":
            os._exit(9)

    disk._exchange_in_one_step = lambda one, other: False
    disk.move = move
    main(["install", "--force"])
"""


def test_a_stray_file_outlives_a_kill_in_a_swap_by_two_moves(host):
    host.tool("install")
    site = host.venv.site
    write(site / "cudnn/notes.txt", "mine")
    host.tool("install", "--force")
    assert not (site / "cudnn-vendor-kept").exists()

    script = write(host.base / "killed.py", KILL_BETWEEN_TWO_MOVES)
    run(host.venv.python, script, cwd=host.root, env=host.env(), code=9)
    said = host.tool("install").stderr
    assert (kept_folder(said) / "cudnn/notes.txt").read_text() == "mine"


def test_no_advice_deletes_what_a_private_build_has_kept(host):
    host.tool("install", "--private")
    (site,) = host.root.glob(".cudnn-vendor/cpython*")
    replace(site / "cudnn/graph.py", "slow", "fast")
    said = host.tool("install").stderr
    assert "move that folder" in said and "Delete" not in said
    site.rename(host.base / "elsewhere")
    assert "private" not in host.tool("install").stderr


def test_a_build_that_pip_made_from_a_folder_is_kept_whole(host):
    mine = frontend_wheel(host.base / "mine", files={"cudnn/graph.py": "# mine\n"})
    host.venv.pip("install", mine)
    (origin,) = host.venv.site.glob("nvidia_cudnn_frontend-*/direct_url.json")
    origin.write_text('{"url": "file:///gone", "dir_info": {}}')
    said = host.tool("install").stderr
    assert frontend_files(kept_folder(said)) == files_of(mine)
    assert frontend_files(host.venv.site) == files_of(host.wheels["1.23.0"])
    assert "are kept" not in host.tool("install", "--force").stderr


def test_a_package_that_is_a_link_is_kept_as_one(host):
    mine = write(host.base / "checkout/cudnn/__init__.py", '__version__ = "1.9.0"')
    (host.venv.site / "cudnn").symlink_to(mine.parent)
    said = host.tool("install").stderr
    assert (kept_folder(said) / "cudnn").resolve() == mine.parent
    assert mine.exists()
    assert frontend_files(host.venv.site) == files_of(host.wheels["1.23.0"])


PLACES = [
    *sorted({name for files in RELEASES.values() for name in files}),
    "cudnn/__init__.py",
    "cudnn/_compiled_module.backup.so",
    "cudnn/cudnn-vendor.json",
    "cudnn/graph.py.orig",
    "cudnn/kernels",
    "cudnn/new.py/inside",
    "cudnn/only.pyc",
    "cudnn/__pycache__/notes.txt",
    "cudnn/plug in/é.py",
    "include/cudnn_frontend_version.h",
    "include/cudnn_frontend_mine.h",
    "include/other.h",
    "nvidia_cudnn_frontend-1.23.0.dist-info/NOTES",
    "~udnn/_compiled_module.so",
    "~udnn/graph.py",
]


def test_every_byte_can_still_be_had_whatever_was_edited_or_left(host):
    site = host.venv.site
    host.tool("install")
    start = shutil.copytree(site, host.base / "start")
    in_wheels = {
        data for wheel in host.wheels.values() for data in unzip(wheel).values()
    }
    serial = itertools.count()

    @settings(max_examples=25)
    @given(
        touched=st.sets(st.sampled_from(PLACES), min_size=1),
        ending=st.sampled_from([b"\n", b"", b"\r\n", b"\xff\0"]),
        lost=st.sampled_from(["nothing", "*-info/RECORD", "*-info/*"]),
        version=st.sampled_from(sorted(RELEASES)),
    )
    def attempt(touched, ending, lost, version):
        shutil.rmtree(site)
        shutil.copytree(start, site)
        for path in site.glob(lost):
            path.unlink()
        mine = {}
        for name in sorted(touched):
            path = site / name
            if path.is_dir() or any(map(os.path.isfile, path.parents)):
                continue
            before = path.read_bytes() if path.exists() else b""
            mine[name] = before + b"# %d" % next(serial) + ending
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(mine[name])

        host.configure(version=version)
        said = host.tool("install", "--force").stderr
        places = [site, kept_folder(said)] if "are kept" in said else [site]
        for name, data in mine.items():
            found = [place / name for place in places if (place / name).is_file()]
            assert data in in_wheels or data in map(Path.read_bytes, found), name
        installed = frontend_files(site)
        wanted = files_of(host.wheels[version])
        assert wanted.items() <= installed.items()
        assert installed.keys() - wanted.keys() <= mine.keys()

    attempt()
