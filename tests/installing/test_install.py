"""Installing: nothing when it is right, a repair when it is not, and never a worse state."""

import json
import logging
import re
import shutil
import time
import zipfile
from functools import partial
from pathlib import Path

import pytest

import cudnn_vendor_build
import downloads
from projects import (
    REPOSITORY,
    Venv,
    commit,
    environment,
    git,
    pack,
    replace,
    run,
    tiny_wheel,
    unzip,
    write,
)


def test_install_import_and_nothing_the_second_time(warm):
    first = warm.tool("install")
    assert re.search(
        r"Installed cuDNN frontend 1\.23\.0\+vendored\.g[0-9a-f]{12} ", first.stdout
    )
    assert "pip install nvidia-cudnn-cu13" in first.stderr
    found = warm.evaluate("info()")
    assert (found["path"], found["warning"]) == (str(warm.venv.site / "cudnn"), None)
    assert found["provenance"]["commit"] == git(warm.checkout, "rev-parse", "HEAD")
    assert str(warm.base) not in json.dumps(found["provenance"])

    shutil.rmtree(warm.cache)
    assert warm.json("install")["changed"] is False
    assert not warm.cache.exists()
    warm.tool("check")


def test_force_reinstalls(warm):
    warm.tool("install")
    assert warm.json("install", "--force")["changed"] is True


def test_moving_the_checkout_breaks_the_import_until_pin_and_install(warm):
    warm.tool("install")
    git(warm.checkout, "checkout", "-q", "v1.22.0")
    name, gates = warm.evaluate("""
        try: import_cudnn_frontend()
        except RuntimeError as error: name = type(error).__name__
        name, [is_cudnn_frontend_available(), cudnn_frontend_version_at_least("1.0")]
    """)
    assert (name, gates) == ("VersionMismatchError", [False, False])
    warm.tool("pin", "--offline")
    assert "is not the pinned 1.22.0" in warm.tool("check", code=1).stdout
    warm.tool("install")
    assert warm.evaluate("cudnn_frontend_version()") == "1.22.0"


def test_the_published_wheel_of_the_same_version_is_replaced(warm):
    warm.venv.pip("install", "--no-compile", downloads.frontend_wheel("1.23.0"))
    warm.tool("check")
    warm.tool("install")
    assert warm.facts()["answer"] == 42
    assert not (warm.venv.site / "cudnn/wrapper.py").exists()


@pytest.mark.parametrize("damage", ["deleted", "altered", "no RECORD", "twice"])
def test_damaged_files_are_noticed_and_repaired(warm, damage):
    warm.tool("install")
    site = warm.venv.site
    if damage == "deleted":
        next(site.glob("cudnn/*.so")).unlink()
    elif damage == "altered":
        replace(site / "cudnn/greeting.py", "hello", "HELLO")
    elif damage == "no RECORD":
        next(site.glob("nvidia*/RECORD")).unlink()
    else:
        write(site / "nvidia_cudnn_frontend-1.9.0.dist-info/METADATA", "")
    assert "cudnn_frontend install" in warm.tool("check", code=1).stdout
    assert warm.json("install")["changed"] is True
    assert warm.facts()["greeting"] == "hello"
    warm.tool("check")


def test_an_uncommitted_edit_is_installed_with_no_unpacked_copy_in_the_cache(warm):
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "edited")
    warm.tool("install")
    assert warm.facts()["greeting"] == "edited"
    assert list(warm.cache.glob("v1/unpacked/*")) == []


def test_install_copies_from_the_entry_that_run_unpacked(warm):
    warm.tool("run", "--frontend", "pin", "--", "python", "-c", "import cudnn")
    (entry,) = warm.cache.glob("v1/unpacked/*")
    write(entry / "cudnn/left_by_a_run.py", "")
    warm.tool("install")
    assert list(warm.cache.glob("v1/unpacked/*")) == [entry]
    assert not (warm.venv.site / "cudnn/left_by_a_run.py").exists()
    replace(warm.venv.site / "cudnn/greeting.py", "hello", "edited")
    assert "hello" in (entry / "cudnn/greeting.py").read_text()


@pytest.mark.parametrize("damage", ["deleted", "altered"])
def test_a_damaged_unpacked_entry_is_never_installed(warm, damage):
    warm.tool("install")
    (cached,) = warm.cache.glob("v1/unpacked/*/cudnn/greeting.py")
    if damage == "deleted":
        cached.unlink()
    else:
        replace(cached, "hello", "HELLO")
    assert "is damaged" in warm.tool("install", "--force").stderr
    assert warm.facts()["greeting"] == "hello"


@pytest.mark.parametrize("private", [[], ["--private"]])
@pytest.mark.parametrize("fault", ["raise ValueError('boom')", "import os; os.abort()"])
def test_a_wheel_that_does_not_import_leaves_the_old_install(warm, fault, private):
    warm.tool("install", *private)
    write(warm.checkout / "python/cudnn/greeting.py", fault)
    error = warm.tool("install", *private, code=6).stderr
    assert "boom" in error or "signal 6" in error
    assert warm.facts()["greeting"] == "hello"


def test_a_frontend_that_cannot_import_without_a_backend_still_installs(by_version):
    downloads.frontend_wheel("1.14.1")
    by_version.configure(version="1.14.1")
    assert by_version.json("install")["version"] == "1.14.1"


@pytest.mark.parametrize("installer", ["uv", "pip"])
def test_pip_and_uv_can_list_and_uninstall_what_we_placed(warm, installer):
    bare = Venv(warm.base / "bare")
    warm.tool("install", "--python", bare.folder, PATH="/usr/bin:/bin")
    assert bare.evaluate("import cudnn\ncudnn.facts()['answer']") == 42
    assert warm.json("install", "--python", bare.python)["changed"] is False
    assert {
        path.stat().st_nlink for path in bare.site.rglob("*") if path.is_file()
    } == {1}
    uv = partial(
        run, "uv", "pip", "--no-config", env=environment(VIRTUAL_ENV=bare.folder)
    )
    tool = bare.pip if installer == "pip" else uv
    assert "nvidia-cudnn-frontend==1.23.0+vendored.g" in tool("freeze").stdout
    tool("uninstall", *["-y"] * (installer == "pip"), "nvidia-cudnn-frontend")
    assert [path.name for path in bare.site.iterdir()] == []


@pytest.mark.parametrize("kind", ["externally managed", "cannot be written to"])
def test_an_environment_that_is_not_ours_to_change_offers_private(warm, kind):
    write(warm.base / "stdlib/EXTERNALLY-MANAGED", "")
    # A file in the folder's place cannot be written to by root either.
    blocked = {"platlib": str(write(warm.base / "file", "") / "site")}
    paths = (
        {"stdlib": str(warm.base / "stdlib")}
        if kind == "externally managed"
        else blocked
    )
    write(
        warm.base / "system/sitecustomize.py",
        f"""
        import sys, sysconfig
        real, sys.base_prefix = sysconfig.get_paths(), sys.prefix
        sysconfig.get_paths = lambda *a, **k: {{**real, **{paths!r}}}
        """,
    )
    error = warm.tool("install", code=6, PYTHONPATH=warm.base / "system").stderr
    assert kind in error and "install --private" in error
    warm.tool("install", "--private", PYTHONPATH=warm.base / "system")
    assert warm.facts()["answer"] == 42


def test_a_private_build_wins_is_ignored_by_git_and_leaves_sys_path(warm):
    warm.venv.link(downloads.frontend("1.28.0"))
    warm.tool("install", "--private")
    assert git(warm.root, "status", "--short") == ""
    origin, same_path = warm.evaluate("""
        import sys
        before = list(sys.path)
        assert import_cudnn_frontend().facts()["answer"] == 42
        import cudnn.greeting
        info()["origin"], sys.path == before
    """)
    assert (origin, same_path) == ("private", True)
    assert warm.json("install", "--private")["changed"] is False


def test_a_stale_private_build_is_named(warm):
    warm.tool("install", "--private")
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "newer")
    assert "install --private" in warm.tool("install").stderr


def test_a_copy_ahead_on_the_path_is_named(warm):
    error = warm.tool("install", code=6, PYTHONPATH=downloads.frontend("1.28.0")).stderr
    assert "comes before it" in error


def test_requirements_are_installed_and_the_backend_is_never_changed(cold):
    index = cold.base / "index"
    for version in ("9.1", "9.2"):
        tiny_wheel(index, "nvidia-cudnn-cu13", version)
    tiny_wheel(index, "kernels", "1", ["nvidia-cudnn-cu13"])
    tiny_wheel(index, "kernels", "2", ["nvidia-cudnn-cu13>=9.2"])
    cold.venv.pip("install", "-f", index, "nvidia-cudnn-cu13==9.1")
    lines = """dependencies = ["kernels", "absent; python_version < '3'"]\nrequires-python"""
    replace(cold.checkout / "pyproject.toml", "requires-python", lines)

    cold.tool("install", "--no-deps")
    assert not list(cold.venv.site.glob("kernels*"))
    assert "kernels" in cold.tool("doctor", code=1).stdout
    assert "--no-deps" in cold.tool("install", code=6).stderr
    assert cold.json("install", PIP_FIND_LINKS=index)["changed"] is True
    names = {path.name for path in cold.venv.site.iterdir()}
    assert {"kernels-1.dist-info", "nvidia_cudnn_cu13-9.1.dist-info"} <= names


def test_pip_is_asked_for_its_configuration_once(by_version, index):
    links = by_version.base / "links"
    files = unzip(next(index.glob("*.whl")))
    metadata = next(name for name in files if name.endswith("METADATA"))
    files[metadata] = files[metadata].replace(
        b"\nVersion:", b"\nRequires-Dist: kernels\nVersion:"
    )
    pack(files, links)
    tiny_wheel(links, "kernels", "1")
    log = by_version.tool("install", "-v", PIP_FIND_LINKS=links).stderr
    assert "Downloading the published" in log and "Installing kernels" in log
    assert log.count(" config list\n") == 1


def test_pips_own_cache_being_unwritable_gives_it_a_private_one(by_version):
    code = "import os; exit(os.environ['PIP_CACHE_DIR'])"
    spy = write(by_version.venv.site / "pip/__main__.py", code)
    write(spy.with_name("__init__.py"), "")
    error = by_version.tool("install", code=4, PIP_CACHE_DIR=spy / "cache").stderr
    assert f"{by_version.cache}/v1/pip/user-" in error


def test_eight_installs_at_once_compile_once(cold):
    targets = [Venv(cold.base / f"venv{number}").python for number in range(4)]
    runs = [cold.start("install") for _ in range(4)]
    # Only the first compiles, so the others' lack of build tools must not matter once it has.
    while not cold.compiles() and runs[0].poll() is None:
        time.sleep(0.05)
    runs += [cold.start("install", "--python", python) for python in targets]
    outputs = [each.communicate()[0] for each in runs]
    assert [each.returncode for each in runs] == [0] * 8, outputs
    assert len(cold.compiles()) == 1
    assert sum("Installed cuDNN" in output for output in outputs[:4]) == 1
    cold.tool("check")


def test_the_library_does_what_the_command_does(warm, monkeypatch, caplog):
    monkeypatch.setattr("os.environ", warm.env())
    caplog.set_level(logging.INFO, "cudnn_vendor_build")
    assert cudnn_vendor_build.pinned_version(warm.root) == "1.23.0"
    assert cudnn_vendor_build.requirement(warm.root) == "nvidia-cudnn-frontend==1.23.0"
    assert cudnn_vendor_build.include_dir(warm.root) == warm.checkout / "include"
    wheel = cudnn_vendor_build.build_wheel(warm.base / "out", root=warm.root)
    assert "cudnn/cudnn-vendor.json" in zipfile.ZipFile(wheel).namelist()
    assert "Using the cached build" in caplog.text
    folder = cudnn_vendor_build.install(root=warm.root, python=warm.venv.python)
    assert folder == warm.venv.site / "cudnn"
    with pytest.raises(cudnn_vendor_build.CudnnVendorError, match="profile") as caught:
        cudnn_vendor_build.build_wheel(root=warm.root, profil="fast")
    assert caught.value.exit_code == 2


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installed_outside_its_checkout_it_serves_another_project(
    warm, our_wheels, way
):
    fresh = Venv(warm.base / "fresh")
    target = "cudnn-vendor"
    if way == "git":
        source = shutil.copytree(our_wheels / "source", warm.base / "source")
        shutil.copy(REPOSITORY / ".gitmodules", source)
        git(source, "init", "-q")
        git(source, "add", "-A")
        git(
            source,
            "update-index",
            "--add",
            "--cacheinfo",
            f"160000,{'f' * 40},3rdparty/cudnn-frontend",
        )
        (source / "3rdparty/cudnn-frontend").mkdir(parents=True)
        commit(source)
        target = f"git+{source.as_uri()}"
    fresh.pip(
        "install", "--no-compile", target, env=warm.env(PIP_FIND_LINKS=our_wheels)
    )
    assert not (fresh.site / "build_tools/__init__.py").exists()
    for package in ("cudnn_vendor", "cudnn_vendor_build"):
        assert (fresh.site / package / "py.typed").exists()
    warm.venv = fresh
    warm.tool("install")
    assert warm.facts()["answer"] == 42
    assert (
        run(fresh.folder / "bin/cudnn-vendor", "version", cwd=warm.root).stdout
        == "1.23.0\n"
    )


@pytest.mark.slow
def test_with_nothing_installed_the_entry_file_prints_the_install_command(tmp_path):
    bare = Venv(tmp_path / "bare")
    done = run(
        bare.python,
        "-m",
        "build_tools.cudnn_frontend",
        "version",
        cwd=REPOSITORY,
        code=4,
    )
    assert f"{bare.python} -m pip install" in done.stderr


def test_files_of_others_stay_and_our_old_ones_go(warm):
    write(warm.checkout / "python/cudnn/old.py", "")
    warm.tool("install")
    theirs = [
        write(warm.venv.site / name, "theirs")
        for name in ("cudnn/plugin/x.py", "include/other.h")
    ]
    (warm.checkout / "python/cudnn/old.py").unlink()
    warm.tool("install")
    assert [path.read_text() for path in theirs] == ["theirs"] * 2
    assert not (warm.venv.site / "cudnn/old.py").exists()


def test_a_wheels_scripts_and_data_are_placed_and_recorded(by_version, index):
    files, stem = unzip(next(index.glob("*.whl"))), "nvidia_cudnn_frontend-1.23.0"
    files[f"{stem}.dist-info/entry_points.txt"] = (
        b"[console_scripts]\ncudnn-facts = cudnn:facts\n"
    )
    files[f"{stem}.data/data/share/cudnn.txt"] = b"data"
    by_version.tool(
        "install", PIP_FIND_LINKS=pack(files, by_version.base / "index").parent
    )
    placed = [
        by_version.venv.folder / name for name in ("bin/cudnn-facts", "share/cudnn.txt")
    ]
    assert "hello" in run(placed[0], code=1).stderr and placed[1].read_text() == "data"
    by_version.tool("check")
    by_version.venv.pip("uninstall", "-y", "nvidia-cudnn-frontend")
    assert not any(map(Path.exists, placed))


def test_a_missing_extra_is_installed_and_an_old_requirement_is_a_problem(
    by_version, index
):
    links, files = by_version.base / "links", unzip(next(index.glob("*.whl")))
    name = next(name for name in files if name.endswith("METADATA"))
    files[name] = files[name].replace(
        b"\nVersion:", b"\nRequires-Dist: dsl[cu13]>=2\nVersion:"
    )
    pack(files, links), tiny_wheel(links, "dsl-libs", "1")
    old, new = (
        tiny_wheel(links, "dsl", n, ["dsl-libs; extra == 'cu13'"], extras=["cu13"])
        for n in "12"
    )
    by_version.variables["PIP_FIND_LINKS"] = links
    by_version.venv.pip("install", new)
    by_version.tool("install")
    assert (
        list(by_version.venv.site.glob("dsl_libs*"))
        and not by_version.json("install")["changed"]
    )
    by_version.venv.pip("install", old)
    assert (
        "problem requirements: the frontend needs dsl[cu13]>=2, and 1 is installed"
        in by_version.tool("doctor", code=1).stdout
    )
    assert by_version.json("install")["changed"] is True
