"""Problems with the checkout, the settings that name the pin, and the lock."""

import json
import re
import shutil

from projects import SUBMODULE, commit, git, replace, run, write

from .rows import CHECK, DOCTOR, Mended, running

INIT = "python/cudnn/__init__.py"
VERSION_HEADER = "include/cudnn_frontend_version.h"


def interrupted_pin(stage):
    stage.with_submodule()
    write(stage.root / ".cudnn-vendor-journal", '{"format": 1}')


def moved_checkout(stage):
    stage.with_submodule()
    git(stage.checkout, "checkout", "-q", "v1.22.0")


def moved_checkout_with_the_pin_installed(stage):
    moved_checkout(stage)
    stage.with_release_installed()


def moved_gitlink_and_empty_checkout(stage):
    moved_checkout(stage)
    commit(stage.root)
    stage.empty_checkout()


def moved_checkout_that_is_allowed(stage):
    moved_checkout(stage)
    stage.variables["CUDNN_VENDOR_ALLOW_UNPINNED"] = "1"


def edited_checkout(stage):
    stage.with_submodule()
    write(stage.checkout / "python/cudnn/greeting.py", "GREETING = 'edited'\n")


def edited_archive(stage):
    edited_checkout(stage)
    stage.drop_git()


def edited_version_setting(stage):
    stage.with_release_pinned().tool("pin")
    replace(stage.pyproject, "1.23.0", "1.22.0")


def edited_revision_setting(stage):
    stage.configure(revision="v1.23.0")
    stage.tool("pin")
    replace(stage.pyproject, "1.23.0", "1.22.0")


def misspelt_revision(stage):
    stage.configure(revision="v1.230")


def correct_the_spelling(stage, problem):
    problem.expect("Check the spelling")
    replace(stage.pyproject, problem.value(r"has no (\S+)"), "v1.23.0")


def lock_with_conflict_markers(stage):
    stage.with_submodule()
    write(stage.lock, "<<<<<<< HEAD\n" + stage.lock.read_text())


def lock_with_a_malformed_version(stage):
    stage.with_submodule()
    replace(stage.lock, '"1.23.0"', '"newest"')


def lock_with_a_malformed_commit(stage):
    stage.with_submodule()
    replace(stage.lock, json.loads(stage.lock.read_text())["commit"], "HEAD")


def restore_the_lock(stage, problem):
    problem.expect("Restore the lock from git")
    git(stage.root, "restore", stage.lock)


def delete_the_lock_and_pin(stage, problem):
    problem.expect("or delete it and run")
    stage.lock.unlink()
    stage.type(problem.command())


def empty_submodule(stage):
    stage.with_submodule().with_build_cached().empty_checkout()


def empty_submodule_and_no_lock(stage):
    stage.with_submodule().empty_checkout()
    stage.lock.unlink()


def empty_submodule_with_the_release_installed(stage):
    stage.with_submodule().with_release_installed().empty_checkout()


def ask_for_the_published_wheel(stage, problem):
    stage.variables[problem.value(r"or set (\w+)=1")] = "1"


def archive_without_the_submodule(stage):
    stage.with_submodule().with_release_installed().drop_git()
    shutil.rmtree(stage.checkout)


def unpack_the_source(stage, problem):
    """Take the archive that the address names from the miniature's repository."""
    folder = problem.value(r"checkout (\S+) is empty")
    revision = problem.value(r"source there, from \S+/archive/(\w+)\.tar\.gz")
    archive = stage.base / "source.tar.gz"
    git(stage.props.upstream, "archive", "--output", archive, revision)
    shutil.unpack_archive(archive, folder)


def checkout_without_a_file(stage):
    stage.with_submodule()
    (stage.checkout / INIT).unlink()


def restore_the_named_files(stage, problem):
    names = problem.value(r"it lacks (.*)\nRestore those files").split(", ")
    git(stage.checkout, "restore", *names)


def source_setting_above_the_checkout(stage):
    stage.with_submodule()
    write(stage.root / "3rdparty/CMakeLists.txt", "")
    stage.configure(source="3rdparty")


def point_at_the_checkout(stage, problem):
    problem.expect("point the `source` setting at the checkout's top folder")
    stage.configure(source=SUBMODULE)


def revision_from_before_the_version_header(stage):
    fork = shutil.copytree(stage.props.upstream, stage.base / "fork")
    git(fork, "tag", "v1.8.0", "v1.22.0")
    (fork / VERSION_HEADER).unlink()
    write(fork / INIT, "")
    commit(fork, "v1.0.0")
    stage.variables["CUDNN_VENDOR_REPOSITORY"] = fork
    stage.configure(revision="v1.0.0")


def pin_the_named_tag(stage, problem):
    stage.configure(revision=problem.value(r"that builds is (\S+)\. Pin that"))


def package_without_a_version(stage):
    stage.with_submodule()
    replace(stage.checkout / INIT, "__version__", "version")


def versions_that_disagree(stage):
    stage.with_submodule()
    replace(stage.checkout / INIT, "1.23.0", "1.24.0")


def header_without_a_version(stage):
    stage.with_submodule()
    write(stage.checkout / VERSION_HEADER, "")


def restore_the_checkout(stage, problem):
    assert re.search("Restore (it|the checkout)", problem.text)
    git(stage.checkout, "restore", ".")


def huge_file_in_the_checkout(stage):
    stage.with_submodule()
    run("truncate", "--size=2G", stage.checkout / "include/dump.h")


def move_the_named_file_out(stage, problem):
    name = problem.value(r", at (\S+)\nMove what is not the frontend's out")
    (stage.checkout / name).rename(stage.base / "moved")


_MOVED = "but the gitlink records"
_EMPTY = "is empty"
_BAD_LOCK = "cudnn-frontend.lock"

ROWS = [
    Mended("resolve._refuse_unfinished_change", interrupted_pin, "was interrupted"),
    Mended("check.run", moved_checkout, _MOVED),
    Mended("lock_agreement.check", moved_checkout, _MOVED, running("git ")),
    Mended("lock_agreement.check", moved_gitlink_and_empty_checkout, _MOVED),
    Mended("lock_agreement.check", edited_archive, "is not what the lock records"),
    Mended("lock_agreement.check", edited_version_setting, "`version` is 1.22.0"),
    Mended("lock_agreement.check", edited_revision_setting, "`revision` is v1.22.0"),
    Mended(
        "pins_in_force._of_project",
        moved_checkout_with_the_pin_installed,
        _MOVED,
        running("git "),
        DOCTOR,
    ),
    Mended("pinned_source.of_lock", moved_checkout_that_is_allowed, "it records 1.23"),
    Mended("pinned_source.of_lock 2", edited_checkout, "is not the lock's"),
    Mended(
        "pinned_source.of_lock 2",
        edited_checkout,
        "is not the lock's",
        restore_the_checkout,
    ),
    Mended("lockfile.read", lock_with_conflict_markers, _BAD_LOCK, restore_the_lock),
    Mended(
        "lockfile.read 2",
        lock_with_a_malformed_version,
        "malformed `version`",
        delete_the_lock_and_pin,
    ),
    Mended(
        "lockfile.read 3",
        lock_with_a_malformed_commit,
        "malformed `commit`",
        restore_the_lock,
    ),
    Mended("missing_checkout.error_for", empty_submodule_and_no_lock, _EMPTY),
    Mended(
        "missing_checkout.error_for", empty_submodule, _EMPTY, running("install"), CHECK
    ),
    Mended(
        "missing_checkout.error_for",
        empty_submodule_with_the_release_installed,
        _EMPTY,
        ask_for_the_published_wheel,
        CHECK,
    ),
    Mended(
        "missing_checkout.error_for",
        archive_without_the_submodule,
        _EMPTY,
        unpack_the_source,
        CHECK,
    ),
    Mended(
        "missing_checkout.error_for 2",
        checkout_without_a_file,
        "is not a checkout",
        restore_the_named_files,
    ),
    Mended(
        "missing_checkout.error_for 2",
        source_setting_above_the_checkout,
        "is not a checkout",
        point_at_the_checkout,
    ),
    Mended(
        "frontend_version.read",
        revision_from_before_the_version_header,
        "is too old",
        pin_the_named_tag,
    ),
    Mended(
        "frontend_version.read 2",
        package_without_a_version,
        "no valid __version__",
        restore_the_checkout,
    ),
    Mended(
        "frontend_version.read 3",
        versions_that_disagree,
        "the versions disagree",
        restore_the_checkout,
    ),
    Mended(
        "frontend_version._version_in_header",
        header_without_a_version,
        "does not define",
        restore_the_checkout,
    ),
    Mended(
        "folder_scan.build_inputs",
        huge_file_in_the_checkout,
        "1 GiB",
        move_the_named_file_out,
    ),
    Mended("revisions._unknown", misspelt_revision, "has no", correct_the_spelling),
]
