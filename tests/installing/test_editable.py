"""`install --editable`: an edit shows on the next import, and a plain install undoes it."""

import shutil
from pathlib import Path

import pytest

from projects import ANSWER_PATCH, GREETING_PATCH, Project, commit, replace, write

GREETING = "python/cudnn/greeting.py"


def test_edits_and_new_files_show_at_once_and_the_checkout_stays_clean(warm):
    warm.tool("pin", "--offline")
    warm.tool("install", "--editable")
    assert warm.json("install", "--editable")["changed"] is False
    assert warm.facts()["greeting"] == "hello"
    warm.tool("cache", "prune", "--all")
    replace(warm.checkout / GREETING, "hello", "HELLO")
    write(
        warm.checkout / "python/cudnn/kernels/new.py",
        "import pathlib\nTEXT = pathlib.Path(__file__).with_suffix('.cu').read_text()",
    )
    write(warm.checkout / "python/cudnn/kernels/new.cu", "kernel")
    code = "get_symbol('GREETING'), get_symbol('kernels.new.TEXT'), info()['warning'], info()['editable']"
    assert warm.evaluate(code) == ["HELLO", "kernel", None, str(warm.checkout)]
    assert warm.venv.evaluate("import cudnn\ncudnn.GREETING") == "HELLO"
    assert not list(warm.checkout.rglob("*.pyc")) and not list(
        warm.checkout.rglob("*.so")
    )
    assert "as it is" in warm.tool("check", code=None).stdout


def test_after_a_change_to_cpp_it_is_stale_until_it_is_installed_again(warm):
    warm.tool("install", "--editable")
    replace(warm.checkout / "include/cudnn_frontend.h", "42", "50")
    assert "install --editable --python" in warm.evaluate("info()['warning']")
    assert "was built before" in warm.tool("check", code=1).stdout
    warm.tool("install", "--editable")
    assert (warm.facts()["answer"], warm.evaluate("info()['warning']")) == (50, None)


@pytest.mark.parametrize("way", ["install", "uninstall"])
def test_it_is_undone(warm, way):
    warm.tool("install", "--editable")
    if way == "uninstall":
        warm.venv.pip("uninstall", "-y", "nvidia-cudnn-frontend")
        assert not (warm.venv.site / "cudnn").exists()
    else:
        assert warm.json("install")["changed"] is True
        replace(warm.checkout / GREETING, "hello", "edited")
        assert warm.evaluate("get_symbol('GREETING'), info()['editable']") == [
            "hello",
            None,
        ]


def test_with_a_patch_to_the_package_it_follows_that_patchs_edit_folder(warm):
    warm.patch(GREETING_PATCH)
    assert "patch edit 0` first" in warm.tool("install", "--editable", code=2).stderr
    folder = Path(warm.tool("patch", "edit", "0").stdout.strip())
    warm.tool("install", "--editable")
    replace(folder / GREETING, "patched", "live")
    assert warm.evaluate("get_symbol('GREETING'), info()['warning']") == ["live", None]
    replace(folder / "include/cudnn_frontend.h", "42", "60")
    assert "is stale" in warm.evaluate("info()['warning']")
    warm.tool("install", "--editable")
    warm.tool("patch", "save", "0", "--offline")
    assert (warm.facts()["answer"], warm.evaluate("info()['warning']")) == (60, None)


def test_with_a_version_pin_it_follows_a_new_patchs_folder(by_version):
    assert "no checkout" in by_version.tool("install", "--editable", code=2).stderr
    folder = Path(by_version.tool("patch", "edit", "new").stdout.strip())
    by_version.tool("install", "--editable")
    write(folder / "python/cudnn/ours.py", "VALUE = 5\n")
    assert by_version.evaluate(
        "get_symbol('ours.VALUE'), bool(supports(symbols='pygraph'))"
    ) == [
        5,
        True,
    ]
    shutil.rmtree(folder)
    assert "is gone" in by_version.evaluate("supports().reason")


def test_a_patch_that_is_added_later_is_missed_by_nobody(warm):
    warm.tool("install", "--editable")
    warm.patch(ANSWER_PATCH)
    reason = warm.evaluate("supports().reason")
    assert "lacks patches" in reason and "install --editable --python" in reason
    assert "lacks patches" in warm.tool("check", code=1).stdout


def test_a_folder_that_the_pin_has_left_behind_is_noticed_and_brought_up_to_date(warm):
    warm.patch(GREETING_PATCH)
    folder = Path(warm.tool("patch", "edit", "0").stdout.strip())
    write(folder / "python/cudnn/unsaved.py", "VALUE = 5\n")
    warm.tool("install", "--editable")
    warm.patch(GREETING_PATCH.replace("patched", "pulled"))
    assert "lacks patches" in warm.evaluate("supports().reason")
    warm.tool("install", "--editable")
    assert warm.evaluate(
        "get_symbol('GREETING'), get_symbol('unsaved.VALUE'), info()['warning']"
    ) == ["pulled", 5, None]
    assert (
        "unsaved.py"
        in Path(warm.tool("patch", "save", "0", "--offline").stdout.strip()).read_text()
    )


def test_an_older_file_that_is_moved_back_is_seen_by_its_content(warm):
    header = warm.checkout / "include/cudnn_frontend.h"
    backup = shutil.copy2(header, warm.base)
    replace(header, "42", "50")
    warm.tool("install", "--editable")
    shutil.move(backup, header)
    assert "was built before" in warm.tool("check", code=1).stdout
    warm.tool("install", "--editable")
    assert warm.facts()["answer"] == 42


def test_another_projects_editable_install_of_another_commit_is_a_difference(
    warm, upstream
):
    other = Project(warm.base / "other", upstream)
    write(other.checkout / "python/cudnn/more.py", "")
    commit(other.checkout)
    other.tool("pin", "--offline")
    other.tool(
        "install", "--editable", "--python", warm.venv.python, "--cache-dir", warm.cache
    )
    assert "was built from commit" in warm.tool("check", code=1).stdout
    assert "was built from commit" in warm.evaluate("info()['warning']")


def test_a_kill_between_a_full_and_an_editable_install_is_repaired(warm):
    warm.tool("install")
    full = shutil.copytree(warm.venv.site / "cudnn", warm.base / "full")
    warm.tool("install", "--editable")
    shutil.rmtree(warm.venv.site / "cudnn")
    shutil.move(
        full, warm.venv.site / "cudnn"
    )  # the new RECORD, beside the old package
    warm.tool("install", "--editable")
    replace(warm.checkout / GREETING, "hello", "edited")
    assert warm.evaluate("get_symbol('GREETING')") == "edited"


@pytest.mark.parametrize("recorded", [True, False])
def test_a_users_own_file_and_link_in_the_package_are_kept(warm, recorded):
    warm.tool("install")
    mine = write(warm.venv.site / "cudnn/mine.py", "")
    (link := mine.with_name("kernels")).symlink_to(warm.root)
    if not recorded:
        shutil.rmtree(next(warm.venv.site.glob("nvidia_cudnn_frontend-*")))
    warm.tool("install", "--force")
    if recorded:
        folder = mine.parent
    else:
        (folder,) = warm.venv.site.glob("cudnn-vendor-kept/*/cudnn")
    assert (folder / mine.name).exists()
    assert (folder / link.name).readlink() == warm.root
