"""`info()["cache_key"]` changes with the code that runs, and with nothing else."""

import json
import shutil

import pytest

import downloads
from projects import as_an_ordinary_user, hiding, replace, run, tiny_wheel, write

KEY = "import cudnn_vendor\ncudnn_vendor.info()['cache_key']"
PRINT_KEY = (
    "import cudnn_vendor, json; print(json.dumps(cudnn_vendor.info()['cache_key']))"
)


@pytest.fixture
def user(user):
    shutil.copytree(downloads.frontend("1.23.0"), user.site, dirs_exist_ok=True)
    return user


def test_it_follows_the_content_the_backend_and_the_dsl(user, tmp_path):
    def install_dsl(version):
        shutil.unpack_archive(
            tiny_wheel(tmp_path, "nvidia-cutlass-dsl", version), user.site, "zip"
        )

    keys = [user.evaluate(KEY)]
    assert user.evaluate(KEY) == keys[0]
    replace(user.site / "cudnn/graph.py", "import", "import ")
    keys.append(user.evaluate(KEY))
    user.link(downloads.backend())
    keys.append(user.evaluate(KEY))
    install_dsl("4.5.0")
    keys.append(user.evaluate(KEY))
    shutil.rmtree(user.site / "nvidia_cutlass_dsl-4.5.0.dist-info")
    install_dsl("4.6.0")
    keys.append(user.evaluate(KEY))
    assert len(set(keys)) == 5


def test_stray_and_unreadable_files_do_not_change_it(user):
    key = user.evaluate(KEY)
    write(user.site / "cudnn/graph.cpython-311.pyc.123", "half written")
    write(user.site / "cudnn/__pycache__/graph.cpython-311.pyc.123", "half written")
    write(user.site / "cudnn/secret.txt", "not ours").chmod(0)
    next(user.site.glob("cudnn/gemm_swiglu/*.py")).chmod(0)
    done = run(*as_an_ordinary_user(user.python, "-c", PRINT_KEY), cwd=user.folder)
    assert json.loads(done.stdout) == key


def test_it_is_the_same_without_proc(user):
    key = user.link(downloads.backend()).evaluate(KEY)
    command = hiding("mount -t tmpfs none /proc", user.python, "-c", PRINT_KEY)
    done = run(*command, cwd=user.folder)
    assert json.loads(done.stdout) == key and "9.24.0" in key


@pytest.mark.parametrize("new", ["1.23.0", "1.28.0"])
def test_a_process_never_gets_the_key_of_files_that_came_after_its_import(
    user, tmp_path, new
):
    upgrade = shutil.copytree(downloads.frontend(new) / "cudnn", tmp_path / "upgrade")
    replace(upgrade / "graph.py", "import", "import ")
    code = f"""
        import os, shutil, cudnn
        shutil.rmtree("{user.site}/cudnn")
        os.rename("{upgrade}", "{user.site}/cudnn")
        import cudnn_vendor
        cudnn_vendor.info()["cache_key"]
    """
    assert user.evaluate(code) != user.evaluate(KEY)
