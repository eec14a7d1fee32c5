"""The shim, `check`, `install` and `doctor` give one answer to "is this copy the pin?"."""

import json
import os
import shutil

import pytest

import downloads
from cudnn_vendor._comparison import compare
from cudnn_vendor._records import build_in
from projects import GREETING_PATCH, SUBMODULE, commit, git, replace, run, write

A, B = ({"name": name, "sha256": name, "fixes": []} for name in "ab")
PIN = {"version": "1.23.0", "commit": "c" * 40, "source": "s", "release": True}
PUBLISHED = {"version": "1.23.0", "release": True}
RANGE = {"accept": ">=1.23"}


@pytest.mark.parametrize(
    ("copy", "pin", "result", "installed"),
    [
        (PIN, PIN, "same", "same"),
        (PUBLISHED | {"version": "1.23+x"}, PIN | RANGE, "same", "same"),
        (PIN | {"edited": True}, PIN, "same", "same"),
        (PIN | {"commit": None}, PIN, "same", "same"),
        (PUBLISHED | {"version": "1.30.0"}, PIN | RANGE, "accepted", "accepted"),
        (
            PIN | {"version": "1.30.0", "patches": [A]},
            PIN | RANGE,
            "accepted",
            "accepted",
        ),
        (PUBLISHED, PIN | RANGE | {"release": False}, "accepted", "accepted"),
        (PUBLISHED | {"version": "1.22.0"}, PIN | RANGE, "mismatch", "mismatch"),
        (PUBLISHED | {"version": "1.30.0"}, PIN, "mismatch", "mismatch"),
        (PIN | {"patches": [A]}, PIN | {"patches": [A, B]}, "mismatch", "mismatch"),
        (PIN, PIN | RANGE | {"patches": [A]}, "accepted", "accepted"),
        (PIN | {"commit": "d" * 40}, PIN | RANGE, "other_build", "accepted"),
        (PIN | {"patches": [A]}, PIN | RANGE, "other_build", "accepted"),
        (PIN | {"source": "t"}, PIN, "other_build", "other_build"),
        (PIN | {"edited": True}, PIN | {"source": None}, "other_build", "other_build"),
        (
            PIN | {"patches": [B, A]},
            PIN | {"patches": [A, B]},
            "other_build",
            "other_build",
        ),
        (PUBLISHED, PIN | {"release": False}, "other_build", "other_build"),
        (PIN | {"release": False}, PUBLISHED, "other_build", "other_build"),
        (
            PUBLISHED | {"release": False},
            PIN | {"release": False},
            "other_build",
            "other_build",
        ),
    ],
)
def test_the_comparison(copy, pin, result, installed):
    arguments = build_in(copy), build_in(pin), pin.get("accept")
    match, reason = compare(*arguments)
    assert (match.name.lower(), bool(reason)) == (result, result != "same")
    assert compare(*arguments, in_project=False).match.name.lower() == installed


def another_version(host, **settings):
    host.venv.pip("install", "--no-compile", downloads.frontend_wheel("1.28.0"))
    host.configure(**settings)


def after_install(change):
    return lambda host: (host.tool("install"), change(host))


def new_commit(host):
    commit(host.checkout)
    host.tool("pin", "--offline")


def restored_edit(host):
    replace(host.checkout / "python/cudnn/greeting.py", "hello", "edited")
    host.tool("install")
    git(host.checkout, "restore", ".")


def pinned_edit(host):
    replace(host.checkout / "python/cudnn/greeting.py", "hello", "edited")
    host.tool("pin", "--offline")
    host.tool("install")


def removed_patch(host):
    host.patch(GREETING_PATCH)
    host.tool("install")
    host.configure()


# What the shim does, what `check` and `doctor` say of the copy, and whether `install` replaces it.
ROWS = {
    1: ("silent", "ok", "ok", False),
    2: ("silent", "note", "note", True),
    3: ("error", "problem", "problem", True),
    4: ("warning", "problem", "note", True),
}
SCENES = {
    "the pin": (1, lambda host: host.tool("install")),
    "edits that the lock records": (1, pinned_edit),
    "an accepted version": (2, lambda host: another_version(host, accept=">=1.23")),
    "another version": (3, another_version),
    "a missing patch": (3, after_install(lambda host: host.patch(GREETING_PATCH))),
    "another commit": (4, after_install(new_commit)),
    "edits that were restored": (4, restored_edit),
    "more patches": (4, removed_patch),
}
SHIM = """
    import logging
    seen = []
    logging.getLogger("cudnn_vendor").addFilter(lambda record: seen.append(record.levelname))
    try: gate = import_cudnn_frontend() and supports()
    except VersionMismatchError: seen, gate = None, supports()
    assert bool(gate) == (seen is not None)
    {None: "error", "": "silent", "WARNING": "warning"}[seen if seen is None else " ".join(seen)]
"""


def worst(report, topic):
    statuses = {each["status"] for each in report["findings"] if each["topic"] == topic}
    return next(status for status in ("problem", "note", "ok") if status in statuses)


@pytest.mark.parametrize("scene", SCENES)
def test_all_four_reach_the_same_row(warm, scene, form):
    warm.tool("pin", "--offline")
    row, arrange = SCENES[scene]
    arrange(warm)
    shim = SHIM
    if form == "one file":
        write(warm.root / "mine/__init__.py", "")
        warm.tool("init", "--shim", "mine", "--offline")
        warm.tool("pin", "--offline")
        shim = "\n    from mine._cudnn_vendor import *" + SHIM
    assert ROWS[row] == (
        warm.evaluate(shim),
        worst(warm.json("check", code=int(row > 2)), "installed"),
        worst(warm.json("doctor", code=None), "frontend"),
        warm.json("install")["changed"],
    )
    assert warm.evaluate(shim) == "silent"


@pytest.mark.parametrize("locked", [True, False])
def test_an_edited_build_names_both_remedies_and_obeys_the_policy(warm, locked):
    if locked:
        warm.tool("pin", "--offline")
    restored_edit(warm)
    reason = warm.evaluate("supports().reason", CUDNN_VENDOR_MISMATCH="error")
    assert (
        "uncommitted edits" in reason
        and "cudnn-vendor pin`" in reason
        and "cudnn-vendor install " in reason
    )


def test_doctor_sees_an_edit_that_the_shim_cannot(warm):
    warm.tool("install")
    replace(warm.checkout / "python/cudnn/greeting.py", "hello", "edited")
    assert "other source files" in warm.tool("doctor", code=None).stdout


def test_a_checkout_that_is_off_the_lock_is_a_warning(warm):
    warm.tool("install")
    warm.tool("pin", "--offline")
    replace(
        warm.lock, git(warm.checkout, "rev-parse", "HEAD"), "d" * 40
    )  # as `git switch` would
    assert "git submodule update" in warm.evaluate("info()['warning']")
    warm.tool("check", code=3)


def test_a_module_built_in_place_gives_way_once_any_cpp_source_is_newer(warm):
    warm.tool("install")
    module = shutil.copy(
        next(warm.venv.site.glob("cudnn/*.so")), warm.checkout / "python/cudnn"
    )
    where = "info()['origin'], vendored_python_package_is_built()"
    assert warm.evaluate(where) == ["in-place", True]
    for name, origin in (
        ("python/cudnn/greeting.py", "in-place"),
        ("python/parts/facts.cpp", "environment"),
    ):
        os.utime(warm.checkout / name, (os.path.getmtime(module) + 1,) * 2)
        assert warm.evaluate(where) == [origin, origin == "in-place"]


def test_another_users_build_is_passed_over_unless_the_root_is_named(warm):
    downloads.need(os.geteuid() == 0, "root, to give a folder away")
    warm.tool("install", "--private")
    run("chown", "-R", "12345", warm.root / ".cudnn-vendor")
    code = "import cudnn_vendor; print(cudnn_vendor.info()['origin'])"
    done = run(warm.venv.python, "-c", code, cwd=warm.root)
    assert done.stdout == "None\n" and done.stderr.count("CUDNN_VENDOR_ROOT") == 1
    assert warm.evaluate("info()['origin']", CUDNN_VENDOR_ROOT=warm.root) == "private"
    os.chown(warm.root, 12345, -1)  # now it belongs to the owner of the working folder
    assert warm.evaluate("info()['origin']") == "private"


def test_with_git_in_reftable_format_the_shim_uses_the_lock(warm):
    warm.tool("install")
    new_commit(warm)
    write(warm.root / ".git/modules" / SUBMODULE / "HEAD", "ref: refs/heads/.invalid\n")
    found = warm.evaluate("info()")
    assert found["pin"]["commit"] == json.loads(warm.lock.read_text())["commit"]
    assert "was built from commit" in found["warning"]


def test_a_lock_whose_version_was_edited_is_a_problem(project):
    project.tool("pin", "--offline")
    replace(project.lock, '"1.23.0"', '"1.24.0"')
    assert "it records 1.24.0" in project.tool("check", "--no-installed", code=1).stdout


@pytest.mark.parametrize("link", ["python/cudnn/linked.py", "python/cudnn/linked"])
def test_an_edit_behind_a_link_into_tools_is_an_edit(project, link):
    target = write(project.checkout / "tools/real.py", "A = 1\n")
    (project.checkout / link).symlink_to(
        "../../tools" + "/real.py" * link.endswith(".py")
    )
    commit(project.checkout)
    git(project.checkout, "tag", "-f", "v1.23.0")
    git(project.root, "add", SUBMODULE)
    assert project.json("version")["requirement"].endswith("==1.23.0")
    write(target, "A = 2\n")
    assert "+vendored" in project.json("version")["requirement"]
    assert (
        "uncommitted edits: python/cudnn/linked"
        in project.tool("check", "--no-installed").stdout
    )
