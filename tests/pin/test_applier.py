"""Our patch applier against `git apply`, and the inputs that once gave another tree."""

import os
import random
import subprocess

import pytest

from cudnn_vendor_build import CudnnVendorError
from cudnn_vendor_build._formats import unified_diff
from cudnn_vendor_build._pin import patch_applier, patch_files, trees
from cudnn_vendor_build._system import disk
from projects import commit, environment, git, run

FOLDERS = [
    "",
    "include/",
    "python/cudnn/",
    "samples/",
    "legacy/include/",
    "a/",
    "b/x y/",
    "include/f/",
]
NAMES = ["f", "g.h", "caf\u00e9.py", 'q"uote', "two words.cu", "tab\there", "end "]
LINES = [
    "",
    " ",
    "a",
    "b",
    "c",
    "--- a/x",
    "+++ b/x",
    "-- ",
    "@@ -1 +1 @@",
    "\\ No",
    "diff --git a b",
    "\f",
]
FORMS = [
    "diff OLD NEW",
    "diff --no-renames OLD NEW",
    "diff -C -C -U1 OLD NEW",
    "diff -B -M -U5 OLD NEW",
    "diff -U0 --inter-hunk-context=2 OLD NEW",
    "diff --binary --full-index --patience --stat --summary -p OLD NEW",
    "diff --src-prefix=before/ --dst-prefix=later/ OLD NEW",
    "diff -R NEW OLD",
    "-c diff.noprefix=true diff OLD NEW",
    "-c diff.mnemonicPrefix=true diff OLD",
    "-c core.quotePath=false -c diff.suppressBlankEmpty=true diff OLD NEW",
    "format-patch --stdout OLD..NEW",
    "log --reverse -p OLD..NEW",
]


def text(generator):
    lines = [
        generator.choice([*LINES, *map(str, range(30))])
        for _ in range(generator.randrange(25))
    ]
    return ("\n".join(lines) + generator.choice(["\n", "\n", ""])).encode()


def edited(generator, files):
    files = dict(files)
    for _ in range(generator.randint(1, 5)):
        name, new = (
            generator.choice(sorted(files)),
            generator.choice(FOLDERS) + generator.choice(NAMES),
        )
        lines, action = files[name].split(b"\n"), generator.choice("eeendrcs")
        for _ in range(generator.randint(action == "e", 2)):
            at = generator.randrange(len(lines) + 1)
            lines[at : at + generator.randrange(2)] = text(generator).split(b"\n")[
                : generator.randrange(3)
            ]
        if action == "s":
            other = generator.choice(sorted(files))
            files[name], files[other] = files[other], files[name]
        elif action in "dr" and len(files) > 1:
            del files[name]
        if action in "nerc":
            target = name if action == "e" else new
            clashes = [
                n
                for n in files
                if n.startswith(f"{target}/") or target.startswith(f"{n}/")
            ]
            files = {n: data for n, data in files.items() if n not in clashes}
            files[target] = text(generator) if action == "n" else b"\n".join(lines)
    return files


def commit_files(folder, files):
    for path in folder.glob("[!.]*"):
        disk.remove(path)
    disk.write_tree(folder, files)
    return commit(folder)


def inputs(files):
    return {name: data for name, data in files.items() if trees.is_input(name)}


@pytest.mark.parametrize("seed", range(int(os.environ.get("CUDNN_TESTS_SEEDS", "40"))))
def test_every_form_that_git_writes_gives_gits_tree(tmp_path, seed):
    generator, files = random.Random(seed), {"include/g.h": b"1\n"}
    for _ in range(6):
        files = edited(generator, files)
    git(tmp_path, "init", "-q")
    commits = {"OLD": commit_files(tmp_path, files)}
    commit_files(tmp_path, middle := edited(generator, files))
    commits["NEW"] = commit_files(tmp_path, last := edited(generator, middle))
    for form in FORMS:
        words = (
            form.replace("OLD", commits["OLD"]).replace("NEW", commits["NEW"]).split()
        )
        data = subprocess.check_output(["git", *words], cwd=tmp_path, env=environment())
        if b"diff --git" not in data:
            continue
        try:
            patch = patch_files.parse("x", data.rstrip(b"\r\n") + b"\n")
            ours = dict(
                patch_applier.apply_changes(
                    trees.of_files(inputs(files)), patch.changes
                )
            )
        except CudnnVendorError as error:
            assert " from samples/" in error.cause, (
                form
            )  # a build has no such file to start from
        except ValueError:
            git(tmp_path, "read-tree", commits["OLD"])
            theirs = subprocess.run(
                ["git", "apply", "--cached", "--unidiff-zero"], input=data, cwd=tmp_path
            )
            assert theirs.returncode, form  # -B can write what git itself refuses
            git(tmp_path, "read-tree", commits["NEW"])
        else:
            assert ours == inputs(last), form


def applied(text, files):
    return dict(
        patch_applier.apply(
            trees.of_files(files), (patch_files.parse("x.patch", text.encode()),)
        )
    )


EDIT = "--- a/cudnn/x.py\n+++ b/cudnn/x.py\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"
TREE = {"python/cudnn/x.py": b"a\nb\nc\nd\n"}
EDITED = {"python/cudnn/x.py": b"a\nB\nc\nd\n"}


def test_a_file_that_diff_left_out_is_not_lost_in_silence():
    assert (
        applied(f"Only in b/cudnn: __pycache__\nOnly in a: samples\n{EDIT}", TREE)
        == EDITED
    )
    with pytest.raises(
        CudnnVendorError, match=r"(?s)leaves out python/cudnn/new\.py.*-N"
    ):
        applied(f"Only in b/cudnn: new.py\n{EDIT}", TREE)


@pytest.mark.parametrize("ending", ["", "-- \n2.39.5\n"])
def test_a_last_hunk_whose_count_is_one_too_high(ending):
    assert applied(EDIT.replace("-1,3 +1,3", "-1,4 +1,4") + ending, TREE) == EDITED
    with pytest.raises(CudnnVendorError, match="ends in the middle"):
        applied(EDIT.replace("-1,3", "-1,4") + ending, TREE)


def test_git_diff_of_two_folders(tmp_path):
    disk.write_tree(tmp_path / "old", {"cudnn/x.py": TREE["python/cudnn/x.py"]})
    disk.write_tree(
        tmp_path / "new",
        {"cudnn/x.py": EDITED["python/cudnn/x.py"], "cudnn/y.py": b"y\n"},
    )
    patch = run("git", "diff", "--no-index", "old", "new", cwd=tmp_path, code=1).stdout
    assert applied(patch, TREE) == {**EDITED, "python/cudnn/y.py": b"y\n"}


def test_a_byte_order_mark_in_a_patched_line_makes_no_difference():
    assert applied(EDIT.replace("\n a", "\n \ufeffa"), TREE) == EDITED


def test_a_hunk_that_is_in_its_place_is_found_at_the_first_try():
    class Counting(list):
        reads = 0

        def __getitem__(self, at):
            self.reads += 1
            return super().__getitem__(at)

    lines = Counting(b"%d\n" % number for number in range(10_000))
    hunk = unified_diff.Hunk(5000, 5000, (unified_diff.HunkLine(b"-", b"5000\n"),))
    assert (unified_diff._find(lines, hunk, 0, 5000), lines.reads) == (5000, 2)


@pytest.mark.parametrize(
    "line", ["Binary files " + "a and " * 200_000, "diff --git " + "a " * 200_000]
)
def test_a_very_long_line_is_refused(line):
    with pytest.raises(CudnnVendorError, match=r"no unified diff|too long"):
        applied(line, TREE)


@pytest.mark.parametrize(
    ("old", "new"), [("cudnn.orig", "cudnn"), ("/abs", "python/cudnn")]
)
def test_git_diff_of_a_folder_and_its_copy(old, new):
    header = f"diff --git a/{old.lstrip('/')}/x.py b/{new}/x.py\n"
    assert applied(header + EDIT, TREE) == EDITED
