"""Both forms of the shim in a framework's own checkout, which `init` has set up."""

import os
import shutil

import pytest

import downloads
from projects import (
    ANSWER_PATCH,
    GREETING_PATCH,
    SUBMODULE,
    Venv,
    git,
    replace,
    run,
    write,
)

WARNINGS = "import mine; print(bool(mine.supports()))"
NEW_FILE = "--- /dev/null\n+++ b/python/cudnn/ours.py\n@@ -0,0 +1 @@\n+VALUE = 5\n"


@pytest.fixture
def adopt(form):
    """Give a project the package `mine`, with one form of the shim. Return how to ask it."""

    def adopt(host):
        module = "cudnn_vendor" if form == "package" else "._cudnn_vendor"
        first = f"from {module} import Frontend\nfrontend = Frontend(__file__)\n"
        write(host.root / "mine/__init__.py", first + "supports = frontend.supports\n")
        host.tool("init", "--shim", "mine", "--offline")
        return lambda code: host.evaluate(f"from mine import frontend\n{code}")

    return adopt


def build_in_place(host):
    host.tool("install")
    module = next(host.venv.site.glob("cudnn/*.so"))
    return shutil.copy(module, host.checkout / "python/cudnn")


@pytest.mark.parametrize("place", [SUBMODULE, "external/frontend"])
def test_a_checkout_that_was_built_in_place_is_preferred(warm, adopt, place):
    if place != SUBMODULE:
        (warm.root / "external").mkdir()
        git(warm.root, "mv", SUBMODULE, place)
        warm.checkout = warm.root / place
    ask = adopt(warm)
    facts = """(
        frontend.import_cudnn_frontend().__path__[0], frontend.vendored_python_path(),
        frontend.vendored_source_version(), frontend.vendored_python_package_is_built()
    )""".replace("\n", "")
    module, python = build_in_place(warm), str(warm.checkout / "python")
    assert ask(facts) == [f"{python}/cudnn", python, "1.23.0", True]
    os.utime(module, (1, 1))
    assert ask(facts) == [f"{warm.venv.site}/cudnn", python, "1.23.0", False]
    assert "is stale" in ask("frontend.info()['passed_over'][0]")
    warm.tool("check", "--no-installed")


def test_a_checkout_whose_version_has_left_the_pin_is_noticed(warm, adopt):
    ask = adopt(warm)
    warm.tool("install")
    git(warm.checkout, "checkout", "-q", "v1.22.0")
    reason = ask("frontend.supports().reason")
    assert "is not the pinned 1.22.0" in reason and "git submodule update" in reason


def test_an_editable_install_is_followed(warm, adopt):
    ask = adopt(warm)
    warm.tool("install", "--editable")
    before = ask("frontend.info()")
    assert (before["editable"], before["warning"]) == (str(warm.checkout), None)
    assert ask("frontend.info()['cache_key']") == before["cache_key"]
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "edited")
    assert ask("frontend.get_symbol('GREETING')") == "edited"
    assert ask("frontend.info()['cache_key']") != before["cache_key"]
    replace(warm.checkout / "include/cudnn_frontend.h", "42", "44")
    assert "is stale" in ask("frontend.info()['warning']")


@pytest.mark.parametrize("copied", ["", "cudnn"], ids=["site-packages", "package"])
@pytest.mark.parametrize("patch", [GREETING_PATCH, ANSWER_PATCH], ids=["Python", "C++"])
def test_a_published_wheel_that_is_copied_over_a_patched_build_is_a_mismatch(
    warm, adopt, index, patch, copied
):
    warm.patch(patch)
    ask = adopt(warm)
    warm.tool("install")
    assert ask("frontend.supports().reason") == ""
    published = warm.base / "published"
    shutil.unpack_archive(next(index.glob("*.whl")), published, "zip")
    for path in published.rglob("*"):
        os.utime(path, (1, 1))
    shutil.copytree(published / copied, warm.venv.site / copied, dirs_exist_ok=True)
    found = ask("frontend.info()")
    assert "lacks patches" in found["reason"] and "overwritten" in found["reason"]
    assert (found["available"], found["provenance"]) == (False, None)
    warm.tool("install")
    assert ask("frontend.supports().reason") == ""


def test_a_release_in_the_range_is_accepted_in_silence(by_version, adopt):
    by_version.configure(version="1.23.0", accept=">=1.23")
    adopt(by_version)
    by_version.venv.link(downloads.frontend("1.35.1"))
    done = run(by_version.venv.python, "-c", WARNINGS, cwd=by_version.root)
    assert done.output == "True\n"


@pytest.mark.parametrize("version", ["1.23.0", "1.35.1"])
def test_beside_a_range_only_the_checkout_warns_of_missing_patches(
    by_version, adopt, user, version
):
    by_version.patch(NEW_FILE, version="1.23.0", accept=">=1.23", record_in=["mine"])
    (by_version.root / "mine").mkdir()
    by_version.tool("pin")
    adopt(by_version)
    by_version.venv.link(downloads.frontend(version))
    twice = f"{WARNINGS}; mine.frontend.import_cudnn_frontend()"
    done = run(by_version.venv.python, "-c", twice, cwd=by_version.root)
    assert done.stdout == "True\n"
    assert done.stderr.count("lacks patches of the pin: patches/0.patch") == 1

    shutil.copytree(by_version.root / "mine", user.site / "mine")
    user.link(downloads.frontend(version))
    assert run(user.python, "-c", twice, cwd=user.folder).output == "True\n"


def test_a_patched_frameworks_user_is_sent_to_its_authors(by_version):
    by_version.patch(NEW_FILE, version="1.23.0")
    write(by_version.root / "mine/__init__.py", "from ._cudnn_vendor import *")
    by_version.tool("init", "--shim", "mine")
    user = Venv(by_version.base / "user").link(downloads.unpacked("packaging"))
    shutil.copytree(by_version.root / "mine", user.site / "mine")
    reason = user.link(downloads.frontend("1.23.0")).evaluate(
        "import mine\nmine.supports().reason"
    )
    assert "==1.23.0+vendored.g" in reason and "authors ship that wheel" in reason


def test_a_record_in_a_folder_that_anyone_can_write_to_is_ignored(by_version, adopt):
    ask = adopt(by_version)
    by_version.tool("install")
    by_version.base.chmod(0o1777)
    record = '{"format": 1, "version": "1.1.0", "requirement": "planted==1.1.0"}'
    write(by_version.base / "cudnn-frontend.json", record)
    assert ask("frontend.info()['pin']['version']") == "1.23.0"
