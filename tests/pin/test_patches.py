"""The patch queue, with patches made by the real git and diff."""

import difflib
import quopri
import shutil
from pathlib import Path

import pytest

import downloads
from cudnn_vendor_build import CudnnVendorError
from cudnn_vendor_build._pin import patch_applier, patch_files
from projects import (
    ANSWER_PATCH,
    GREETING_PATCH,
    commit,
    git,
    read_tree,
    replace,
    run,
    snapshot,
    unzip,
    write,
)


def patched(folder, text):
    return patch_applier.apply(
        read_tree(folder), (patch_files.parse("x.patch", text.encode()),)
    )


def header_of(project):
    return Path(project.tool("headers").stdout.strip(), "cudnn_frontend.h").read_text()


def test_a_header_patch_reaches_the_module_the_wheel_and_the_headers(warm):
    plain, before = warm.wheel(), snapshot(warm.checkout)
    git(warm.base, "init", "-q")  # so the staging folder lies inside another repository
    warm.patch(ANSWER_PATCH, GREETING_PATCH)
    version = warm.json("install")["version"]
    assert (warm.facts()["answer"], warm.facts()["greeting"]) == (43, "patched")
    assert b"43" in unzip(warm.wheel())["include/cudnn_frontend.h"]
    assert "43" in header_of(warm)
    assert version not in plain.name
    assert warm.json("version")["requirement"] == f"nvidia-cudnn-frontend=={version}"
    assert warm.json("pin", "--offline")["patches"] == warm.provenance()["patches"]
    assert snapshot(warm.checkout) == before

    warm.configure()
    assert "more patches" in warm.evaluate("info()['warning']")
    assert "patches are not those" in warm.tool("check", code=1).stdout
    assert "Using the cached build" in warm.tool("install").stderr
    assert (warm.facts()["answer"], len(warm.compiles())) == (42, 1)


def test_a_python_patch_needs_no_compiler_and_can_declare_a_fix(warm):
    warm.patch(f"Fix it\n\nFixes-Defect: experimental-recursion\n{GREETING_PATCH}")
    warm.tool("install")
    assert warm.compiles() == []
    assert warm.evaluate("""
        gates = [supports(without_defects=d) for d in ("experimental-recursion", True)]
        [defect["id"] for defect in known_defects()], list(map(bool, gates))
    """) == [["workspace-alloc-ignored", "replay-after-free"], [True, False]]


def test_not_applying_is_told_from_already_upstream(project):
    project.patch(ANSWER_PATCH.replace("42", "41").replace("43", "44"))
    error = project.tool("wheel", code=3).stderr
    assert "patches/0.patch does not apply: include/cudnn_frontend.h: hunk 1" in error
    project.patch(ANSWER_PATCH, ANSWER_PATCH)
    error = project.tool("check", code=3).stdout
    assert (
        "patches/1.patch is already in include/cudnn_frontend.h: upstream has it"
        in error
    )


MAIL = "Received: by mail\nFrom: A <a@example.invalid>\nSubject: [PATCH] x\n\nText\n---\n x | 2 +-\n\n"
SAVED = {
    "crlf": ANSWER_PATCH.replace("\n", "\r\n").encode(),
    "bom": b"\xef\xbb\xbf" + ANSWER_PATCH.encode(),
    "utf-16": ANSWER_PATCH.replace("\n", "\r\n").encode("utf-16"),
    "no last newline": ANSWER_PATCH.rstrip("\n").encode(),
    "trimmed lines": ANSWER_PATCH.replace("\n \n", "\n\n").encode(),
    "mail": f"{MAIL}{ANSWER_PATCH}-- \n2.39.5\n\n".replace("\n", "\r\n").encode(),
    "encoded mail": b"Content-Transfer-Encoding: quoted-printable\n\n"
    + quopri.encodestring(ANSWER_PATCH.encode(), quotetabs=True),
    "no prefixes": ANSWER_PATCH.replace(" a/", " ").replace(" b/", " ").encode(),
    "from the host": ANSWER_PATCH.replace(
        "/include", "/3rdparty/cudnn-frontend/include"
    ).encode(),
    "backup file": ANSWER_PATCH.replace(".h\n+++", ".h.orig\t2026-01-01\n+++").encode(),
    "shifted": ANSWER_PATCH.replace("-4,4 +4,4", "-90,4 +90,4").encode(),
}


@pytest.mark.parametrize("way", SAVED)
def test_patches_as_people_save_them(project, way):
    project.patch("")
    (project.root / "patches/0.patch").write_bytes(SAVED[way])
    assert "return 43;\n}\n" in header_of(project)


@pytest.mark.parametrize("maker", ["git diff", "git format-patch", "diff -ruN"])
def test_what_the_real_tools_write_reproduces_their_tree(project, maker):
    tree = project.checkout
    original = shutil.copytree(
        tree, project.base / "old", ignore=shutil.ignore_patterns(".git")
    )
    replace(tree / "include/cudnn_frontend.h", "}\n", "}\n// no newline")
    replace(tree / "CMakeLists.txt", "miniature", "renamed")
    write(tree / "python/cudnn/caf\u00e9 noir.py", "-- a\n++ b\n")
    write(tree / "test/ignored.py", "x\n")
    (tree / "python/pybind11.cpp").unlink()
    (tree / "python/cudnn/greeting.py").rename(tree / "python/cudnn/hello.py")
    if maker == "diff -ruN":
        shutil.copytree(
            tree, project.base / "new", ignore=shutil.ignore_patterns(".git")
        )
        text = run("diff", "-ruN", "old", "new", cwd=project.base, code=1).stdout
    else:
        write(tree / "python/cudnn/empty.py", "")
        (tree / "setup.py").chmod(0o755)
        commit(tree)
        replace(tree / "CMakeLists.txt", "renamed", "twice")
        commit(tree)
        how = (
            ["diff", "HEAD~2"]
            if maker == "git diff"
            else ["format-patch", "--stdout", "-2"]
        )
        text = run("git", *how, cwd=tree).stdout
    assert dict(patched(original, text)) == dict(read_tree(tree))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ANSWER_PATCH.replace("b/include", "b/../include"), "leads outside"),
        (ANSWER_PATCH.replace("b/include", "/etc/include"), "leads outside"),
        ("<html>Not Found</html>\n", "holds no unified diff"),
        (ANSWER_PATCH.partition("+    return")[0], "ends in the middle"),
        (ANSWER_PATCH.replace("-4,4 +4,4", "-4,2 +4,2"), "longer than its @@ line"),
        (
            GREETING_PATCH.replace("python/cudnn", "test"),
            "changes no file that is built",
        ),
        (GREETING_PATCH.replace("greeting", "absent"), "absent.py does not exist"),
        ("Fixes-Defect: teardown\n" + GREETING_PATCH, "teardown-use-after-free"),
        (
            "diff --git a/include/x b/include/x\nGIT binary patch\n",
            "a binary file or a link",
        ),
        (
            "diff --git a/include/x b/include/x\nnew file mode 120000\n",
            "a binary file or a link",
        ),
    ],
)
def test_a_patch_that_cannot_be_used_is_refused_by_name(upstream, text, cause):
    with pytest.raises(CudnnVendorError, match=cause) as caught:
        patched(upstream, text)
    assert caught.value.exit_code == 3 and "x.patch" in str(caught.value)


def test_teardown_fails_on_1_31_passes_on_1_32_and_passes_once_patched(
    by_version, warm_cache
):
    shutil.copytree(warm_cache / "v1/headers", by_version.cache / "v1/headers")
    downloads.header_wheels()
    downloads.frontend_wheel("1.32.0")
    by_version.configure(version="1.32.0")
    assert "safe to call at exit" in by_version.tool("verify", "--teardown").stdout

    name = "include/cudnn_frontend_shim.h"
    old = (downloads.frontend("1.31.0") / name).read_text()
    by_version.configure(version="1.31.0")
    assert "uses freed memory" in by_version.tool("verify", "--teardown", code=1).stdout

    # Build each static of the function in storage that nothing ever destroys.
    lines = old.splitlines(keepends=True)
    start = next(
        at for at, line in enumerate(lines) if line.startswith("get_cuda_symbol(")
    )
    for at in range(start, lines.index("}\n", start)):
        if lines[at].lstrip().startswith("static "):
            kind, variable = (
                lines[at].strip(" ;\n").removeprefix("static ").rsplit(" ", 1)
            )
            lines[at] = (
                f"    alignas({kind}) static char {variable}_room[sizeof({kind})];\n"
                f"    static auto &{variable} = *new ({variable}_room) {kind};\n"
            )
    fix = difflib.unified_diff(
        old.splitlines(True), "".join(lines).splitlines(True), name, name
    )
    by_version.patch(
        "Fixes-Defect: teardown-use-after-free\n" + "".join(fix), version="1.31.0"
    )
    assert "safe to call at exit" in by_version.tool("verify", "--teardown").stdout


def test_teardown_that_cannot_run_is_not_a_pass(by_version):
    result = by_version.json("verify", "--teardown", code=4, CXX="/no/compiler")
    assert (result["ok"], result["findings"][0]["status"]) == (False, "not-run")


def test_600_patches(project):
    new = "--- /dev/null\n+++ b/include/{0}.h\n@@ -0,0 +1 @@\n+// {0}\n"
    project.patch(*map(new.format, range(600)))
    folder = Path(project.tool("headers").stdout.strip())
    assert (folder / "0.h").exists() and (folder / "599.h").exists()
