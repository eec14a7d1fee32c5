"""Problems with the patches."""

from pathlib import Path

from projects import ANSWER_PATCH, GREETING_PATCH, commit, git, replace, write

from .rows import Mended, running

GREETING = "python/cudnn/greeting.py"
VERSION_PATCH = """\
--- a/python/cudnn/__init__.py
+++ b/python/cudnn/__init__.py
@@ -5,3 +5,3 @@
\x20
-__version__ = "1.23.0"
+__version__ = "1.23.0.post1"
\x20
"""
PATCH_WITH_A_FILE_LEFT_OUT = f"{GREETING_PATCH}Only in b/python/cudnn: new.py\n"
BINARY_PATCH = """\
diff --git a/python/cudnn/table.bin b/python/cudnn/table.bin
new file mode 100644
index 0000000..f76dd23
Binary files /dev/null and b/python/cudnn/table.bin differ
"""
RENAMING_PATCH = """\
diff --git a/samples/new.py b/python/cudnn/new.py
similarity index 100%
rename from samples/new.py
rename to python/cudnn/new.py
"""


def with_locked_patch(stage, text=GREETING_PATCH):
    """Lock a patch that applies, and return its file."""
    stage.with_submodule().patch(text)
    stage.tool("pin")
    return stage.root / "patches/0.patch"


def listing(text):
    """Return a scene in which the user has listed a patch by hand."""

    def listed_patch(stage):
        stage.with_submodule().patch(text)

    return listed_patch


def patch_that_upstream_has(stage):
    stage.with_submodule()
    git(stage.checkout, "checkout", "-q", "v1.31.0")
    stage.lock.unlink()
    commit(stage.root)
    stage.patch(ANSWER_PATCH)


def deleted_patch(stage):
    with_locked_patch(stage).unlink()


def renamed_patch(stage):
    patch = with_locked_patch(stage)
    replace(stage.pyproject, patch.name, "other.patch")


def correct_the_setting(stage, problem):
    problem.expect("Correct the `patches` setting")
    replace(stage.pyproject, Path(problem.value(r"(\S+) is missing")).name, "0.patch")


def write_patch_from_checkout(stage, problem, *options):
    """Replace the patch with git's diff of the checkout, and undo those edits."""
    git(stage.checkout, "add", "--all")
    patch = stage.root / problem.value(r"the patch (\S+)")
    patch.write_text(git(stage.checkout, "diff", "HEAD", *options) + "\n")
    git(stage.checkout, "reset", "--hard")
    stage.type(problem.command(" pin"))


def remake_with_git_diff(stage, problem):
    problem.expect("`git diff`")
    replace(stage.checkout / GREETING, "hello", "patched")
    write_patch_from_checkout(stage, problem)


def remake_without_renames(stage, problem):
    option = problem.value(r"`git diff (--\S+)`")
    write(stage.checkout / "python/cudnn/new.py", "NEW = 1\n")
    write_patch_from_checkout(stage, problem, option)


def remake_with_new_files(stage, problem):
    problem.expect("`diff -ruN`")
    write(stage.checkout / "python/cudnn/new.py", "NEW = 1\n")
    write_patch_from_checkout(stage, problem)


def pin_a_fork(stage, problem):
    problem.expect("Commit this change to a fork, and pin that commit in place")
    (stage.checkout / problem.value(r"changes (\S+),")).write_bytes(b"\0")
    commit(stage.checkout)
    stage.configure(patches=[])
    stage.type(problem.command(" pin"))


def misspelt_defect(stage):
    patch = with_locked_patch(
        stage, f"Fixes-Defect: experimental-recursion\n{GREETING_PATCH}"
    )
    replace(patch, "recursion", "recusion")


def take_the_suggestion(stage, problem):
    wrong = problem.value("it fixes `(.*?)`")
    right = problem.value("Did you mean `(.*?)`")
    replace(stage.root / problem.value(r"the patch (\S+)"), wrong, right)


def version_change_added_to_a_patch(stage):
    with_locked_patch(stage).write_text(GREETING_PATCH + VERSION_PATCH)


def take_that_change_out(stage, problem):
    problem.expect("Take that change out")
    replace(stage.root / "patches/0.patch", VERSION_PATCH, "")


def header_patch_on_a_release_with_no_source(stage):
    stage.with_release_pinned().patch(ANSWER_PATCH)
    stage.variables["CUDNN_VENDOR_REPOSITORY"] = stage.base / "unplugged"
    stage.tool("pin")


def pin_where_the_source_can_be_fetched(stage, problem):
    problem.expect("where that can be fetched")
    (stage.base / "unplugged").symlink_to(stage.props.upstream)
    stage.type(problem.command())


_DROP = running("patch drop")
_STALE_PATCH = GREETING_PATCH.replace("hello", "goodbye")
_CUT_PATCH = ANSWER_PATCH[: ANSWER_PATCH.index("+    return")]
_NO_SOURCE = "which was not found"

ROWS = [
    Mended("pinned_source.of_lock 3", listing(GREETING_PATCH), "are not those"),
    Mended("patch_files.load", deleted_patch, "is missing", _DROP),
    Mended("patch_files.load", renamed_patch, "is missing", correct_the_setting),
    Mended(
        "patch_files._changes_in",
        listing(_CUT_PATCH),
        "cannot be used",
        remake_with_git_diff,
    ),
    Mended("patch_files._changes_in 2", listing("<html>"), "no unified diff", _DROP),
    Mended("patch_files.load 2", listing(BINARY_PATCH), "a binary file", _DROP),
    Mended(
        "patch_files._as_seen_by_build",
        listing(PATCH_WITH_A_FILE_LEFT_OUT),
        "leaves out",
        remake_with_new_files,
    ),
    Mended(
        "patch_files._as_seen_by_build 2",
        listing(BINARY_PATCH),
        "a binary file",
        pin_a_fork,
    ),
    Mended(
        "patch_files._as_seen_by_build 3",
        listing(RENAMING_PATCH),
        "which a build does not have",
        remake_without_renames,
    ),
    Mended(
        "patch_files._defects_fixed",
        misspelt_defect,
        "not a known defect",
        take_the_suggestion,
    ),
    Mended("patch_applier.apply", listing(_STALE_PATCH), "does not apply", _DROP),
    Mended("pinned_source.of_patches", patch_that_upstream_has, "is already in", _DROP),
    Mended(
        "content.patched",
        version_change_added_to_a_patch,
        "change the frontend's version",
        take_that_change_out,
    ),
    Mended(
        "pinned_source._of_missing_source",
        header_patch_on_a_release_with_no_source,
        _NO_SOURCE,
        pin_where_the_source_can_be_fetched,
    ),
    Mended(
        "pinned_source._of_missing_source",
        header_patch_on_a_release_with_no_source,
        _NO_SOURCE,
        _DROP,
    ),
]
