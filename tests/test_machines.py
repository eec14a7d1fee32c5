"""Containers, CI runners and clusters."""

import os
import shlex
import shutil
import socket
import time

import pytest

import downloads
from cudnn_vendor_build._system import mutex
from projects import (
    GREETING_PATCH,
    Venv,
    commit,
    git,
    replace,
    run,
    snapshot,
    tiny_wheel,
    write,
)


def mounted(project, script):
    """Run a shell script in a mount namespace of its own. `tool` is the command."""
    unshare = ["unshare", "-m"] if os.geteuid() == 0 else ["unshare", "-rm"]
    downloads.need(
        run(*unshare, "true", code=None).returncode == 0, "a mount namespace"
    )
    prelude = f"""
        set -e
        tool() {{ {shlex.join(project.command())} "$@"; }}
        as_image() {{
            layers=$(mktemp -d -p {project.base})
            mount -t tmpfs none $layers && mkdir $layers/upper $layers/work
            mount -t overlay none -o "lowerdir=$1,upperdir=$layers/upper,workdir=$layers/work,redirect_dir=off" "$1"
        }}
    """
    return run(
        *unshare, "bash", "-c", prelude + script, cwd=project.root, env=project.env()
    )


@pytest.mark.parametrize("flag", ["", "--private"])
def test_a_frontend_in_a_containers_image_is_replaced(warm, flag):
    warm.tool("install", *flag.split())
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "new")
    site = next(warm.root.glob(".cudnn-vendor/cpython*"), warm.venv.site)
    script = f"""
        as_image {site}
        tool install -q {flag} >&2 && tool check >&2
        ls -A {site} | grep -e dist-info -e cudnn-vendor; cat {site}/cudnn/greeting.py
    """
    info, greeting = mounted(warm, script).stdout.splitlines()
    assert info.endswith(".dist-info") and greeting == 'GREETING = "new"'


def test_a_cache_in_a_containers_image_is_repaired_and_pruned(warm):
    next(warm.cache.glob("v1/wheels/*/*.whl")).write_bytes(b"damaged")
    (warm.base / "out").mkdir()
    script = f"""
        as_image {warm.cache}; mount -t tmpfs none ../out
        tool release ../out >&2 && tool verify ../out >&2
        tool cache prune --all >&2; find {warm.cache}/v1/wheels -mindepth 1
    """
    assert mounted(warm, script).stdout == ""


def test_a_full_site_packages_is_named_and_left_as_it_was(warm):
    warm.tool("install")
    write(warm.checkout / "python/cudnn/large.py", "#" * 3_000_000)
    site, copy = warm.venv.site, warm.base / "copy"
    script = f"""
        cp -a {site} {copy}; mount -t tmpfs -o size=2m none {site}; cp -a {copy}/. {site}
        tool install || echo "exit $?"; diff -r {copy} {site}
    """
    done = mounted(warm, script)
    assert done.stdout == "exit 6\n" and f"the disk that holds {site}" in done.stderr
    assert "cache prune" not in done.stderr


@pytest.mark.parametrize("fault", ["the swap", "the import", "a requirement"])
def test_a_failed_install_leaves_the_environment_as_it_was(warm, fault):
    warm.tool("install")
    tiny_wheel(warm.base / "links", "kernels", "1")
    replace(
        warm.checkout / "python/cudnn/greeting.py",
        '"hello"',
        "1 / 0" if "import" in fault else "1",
    )
    if fault == "the swap":
        replace(warm.venv.site / "include/cudnn_frontend.h", "42", "0")
        write(warm.checkout / "include/cudnn_frontend_z/z.h", "")
        replace(warm.checkout / "pyproject.toml", '["*.h"]', '["**/*.h"]')
        write(
            warm.venv.site / "include/cudnn_frontend_z",
            "a file, where a folder must go",
        )
    else:
        needed = "kernels" if "import" in fault else "kernels>1"
        replace(
            warm.checkout / "pyproject.toml",
            "[project]\n",
            f'[project]\ndependencies = ["{needed}"]\n',
        )
    before = snapshot(warm.venv.site)
    warm.finding_wheels_in(warm.base / "links").tool("install", code=6)
    if fault == "the swap":
        # The edit by hand was copied there before the swap began.
        shutil.rmtree(warm.venv.site / "cudnn-vendor-kept")
    assert snapshot(warm.venv.site) == before


def test_a_requirement_that_the_import_needs_is_installed_for_it(cold):
    tiny_wheel(
        cold.base / "links", "kernels", "1", files={"kernels.py": b"WORD = 'theirs'"}
    )
    write(
        cold.checkout / "python/cudnn/greeting.py",
        "from kernels import WORD as GREETING",
    )
    replace(
        cold.checkout / "pyproject.toml",
        "[project]\n",
        '[project]\ndependencies = ["kernels"]\n',
    )
    cold.finding_wheels_in(cold.base / "links").tool("install")
    assert cold.facts()["greeting"] == "theirs"


def broken_flock(project, body):
    write(
        project.base / "fs/sitecustomize.py",
        f"import fcntl\ndef flock(*_): {body}\nfcntl.flock = flock\n",
    )
    project.variables["PYTHONPATH"] = project.base / "fs"


def test_a_copied_cache_works_with_no_flock(warm):
    for name in ("in-use", *(f"wheels-{entry.name}" for entry in warm.entries())):
        write(warm.cache / "v1/locks" / name, "")
    write(warm.venv.site / ".cudnn-vendor.lock", "")
    broken_flock(warm, "raise OSError(38, 'Function not implemented')")
    warm.patch(GREETING_PATCH)
    warm.tool("pin", "--offline")
    warm.tool("install")
    warm.tool("cache", "prune", "--all")
    assert warm.facts()["greeting"] == "patched"


def test_two_nodes_whose_flocks_are_local_both_succeed(cold):
    broken_flock(cold, "pass")
    slow = '#!/bin/sh\ncase "$*" in *unity*) touch "$0.started"; until [ -e "$0.go" ]; do sleep 0.1; done;; esac\nexec "$@"\n'
    launcher = write(cold.base / "slow", slow, 0o755)
    first = cold.start("wheel", CMAKE_CXX_COMPILER_LAUNCHER=launcher)
    while not launcher.with_suffix(".started").exists():
        assert first.poll() is None
        time.sleep(0.05)
    assert cold.json("cache", "prune", "--all")["removed"] == []
    second = cold.start("wheel")
    assert any("Waiting" in line for line in second.stdout)
    launcher.with_suffix(".go").touch()
    assert [(each.communicate(), each.returncode)[1] for each in (first, second)] == [
        0,
        0,
    ]


def test_the_mutex_of_a_node_that_died_is_taken_and_a_stuck_one_is_an_error(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(mutex, "_LEASE_SECONDS", 1.5)
    with mutex.held(tmp_path / "a"):
        theirs = (
            (tmp_path / "a.mutex")
            .read_text()
            .replace(socket.gethostname(), "elsewhere")
        )
        monkeypatch.setattr(mutex, "_PATIENCE_SECONDS", 2)
        with (
            pytest.raises(TimeoutError, match="seems stuck"),
            mutex.held(tmp_path / "a"),
        ):
            pass
    monkeypatch.setattr(mutex, "_PATIENCE_SECONDS", 60)
    write(tmp_path / "a.mutex", theirs)
    with mutex.held(tmp_path / "a", wait=False) as taken:
        assert not taken
    with mutex.held(tmp_path / "a") as taken:
        assert taken
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("with_git", [True, False], ids=["clone", "copied by Docker"])
def test_a_project_made_under_umask_0_is_ours_and_a_shared_folder_is_not(
    project, with_git
):
    project.tool("pin", "--offline")
    if not with_git:
        project.drop_git()
    run("chmod", "-R", "a+w", project.root)
    project.root.chmod(0o777 if with_git else 0o755)
    inner = project.checkout.parent
    assert project.tool("version", cwd=inner).stdout == "1.23.0\n"
    inner.chmod(0o1777)
    assert "pins no cuDNN frontend" in project.tool("version", cwd=inner, code=2).stderr


@pytest.mark.parametrize("theirs", ["sha1", "sha256"])
def test_a_revision_is_fetched_whichever_hash_git_prefers(by_revision, theirs):
    shutil.rmtree(by_revision.upstream / ".git")
    git(by_revision.upstream, "init", "-q", f"--object-format={theirs}")
    wanted = commit(by_revision.upstream, "v1.23.0")
    real, other = shutil.which("git"), {"sha1": "sha256", "sha256": "sha1"}[theirs]
    write(
        by_revision.base / "bin/git",
        f'#!/bin/sh\nGIT_DEFAULT_HASH={other} exec {real} "$@"\n',
        0o755,
    )
    path = f"{by_revision.base}/bin:{os.environ['PATH']}"
    assert by_revision.json("version", PATH=path)["commit"] == wanted


def test_git_works_in_a_cache_whose_mount_gives_another_owner(by_revision):
    script = f'#!/bin/sh\ncase "$2" in {by_revision.cache}/*) chown 12345 "$2";; esac\nexec {shutil.which("git")} "$@"\n'
    downloads.need(os.geteuid() == 0, "root")
    write(by_revision.base / "bin/git", script, 0o755)
    by_revision.variables["PATH"] = f"{by_revision.base}/bin:{os.environ['PATH']}"
    folder = by_revision.root / by_revision.tool("patch", "edit", "a").stdout.strip()
    replace(folder / "python/cudnn/greeting.py", "hello", "ours")
    assert (
        "ours"
        in (
            by_revision.root / by_revision.tool("patch", "save", "a").stdout.strip()
        ).read_text()
    )


def test_the_pre_commit_hook_checks_a_clone_without_submodules_against_the_lock(
    project,
):
    project.tool("pin", "--offline")
    project.empty_checkout()
    assert (
        "the lock, as the checkout is empty"
        in project.tool("check", "--no-installed").stdout
    )
    write(project.root / "requirements.txt", "nvidia-cudnn-frontend==1.22.0")
    project.tool("check", "--no-installed", code=1)


def test_the_tool_and_the_shim_agree_on_a_frontend_with_no_metadata(by_version):
    shutil.copytree(
        downloads.frontend("1.23.0") / "cudnn", by_version.venv.site / "cudnn"
    )
    assert by_version.evaluate("is_cudnn_frontend_available()")
    by_version.tool("check")
    assert by_version.json("install")["changed"] is False
    downloads.frontend_wheel("1.22.1")
    by_version.configure(version="1.22.1")
    assert not by_version.evaluate("is_cudnn_frontend_available()")
    assert "1.23.0 in" in by_version.tool("check", code=1).stdout
    by_version.tool("install")
    by_version.tool("check")


@pytest.mark.parametrize(
    "kind", ["UV_PROJECT_ENVIRONMENT", "VIRTUAL_ENV", "CONDA_PREFIX", "workspace"]
)
def test_a_tool_that_is_installed_elsewhere_finds_the_projects_environment(
    by_version, kind
):
    host = by_version
    write(host.venv.folder / "uv-receipt.toml", "")
    theirs = Venv(host.base / (".venv" if kind == "workspace" else "theirs"))
    theirs.link(downloads.frontend("1.23.0"))
    write(theirs.site / "nvidia_cudnn_cu12-9.19.0.56.dist-info/METADATA", "")
    host.variables["VIRTUAL_ENV"] = None
    if kind == "workspace":
        write(host.base / "pyproject.toml", '[tool.uv.workspace]\nmembers = ["h*"]\n')
    else:
        host.variables[kind] = "../theirs" if kind.startswith("UV") else theirs.folder
    host.finding_wheels_in().configure()
    host.tool("init", "--uv", "--offline")
    assert host.settings() == {
        "version": "1.23.0",
        "cudnn-headers": "9.19",
        "cuda-headers": "12",
    }
    assert str(theirs.site) in host.tool("check").stdout
    assert str(theirs.site) in host.tool("doctor", code=None).stdout


def test_init_looks_at_the_python_that_it_is_given(by_version):
    theirs = Venv(by_version.base / "theirs").link(downloads.frontend("1.22.1"))
    by_version.configure()
    by_version.tool("init", "--python", theirs.folder)
    assert by_version.settings()["version"] == "1.22.1"
