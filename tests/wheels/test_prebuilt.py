"""The published wheel stands in only when it is provably what is pinned."""

import json
import shutil

import pytest

import downloads
from cudnn_vendor_build._system import disk
from projects import (
    ANSWER_PATCH,
    GREETING_PATCH,
    REPOSITORY,
    commit,
    git,
    pack,
    replace,
    rezip,
    unzip,
    write,
)


@pytest.fixture
def host(cold, index):
    cold.variables["PIP_FIND_LINKS"] = index
    return cold


@pytest.fixture
def locked(host, index):
    host.tool("pin", "--offline")
    lock = json.loads(host.lock.read_text())
    wheel = next(index.glob("*.whl"))
    lock["wheels"] = [{"name": wheel.name, "sha256": disk.sha256(wheel)}]
    host.lock.write_text(json.dumps(lock))
    return host


def test_provenance_does_not_grow_with_the_files_that_a_checkout_adds(locked):
    write(locked.checkout / "python/cudnn/added.py", "")
    replace(locked.checkout / "python/cudnn/greeting.py", "hello", "hi")
    locked.tool("install", "--prebuilt")
    provenance = locked.provenance()
    assert provenance["module"]["origin"] == "published"
    assert [file["name"] for file in provenance["own_files"]] == ["cudnn/greeting.py"]


def test_a_tag_proves_a_release(host):
    assert host.json("install", "--prebuilt")["version"] == "1.23.0"
    assert host.json("install", "--prebuilt")["changed"] is False
    assert (host.provenance(), host.compiles()) == (None, [])
    host.tool("check")


def test_the_lock_proves_it_for_a_shallow_or_empty_checkout(locked):
    git(locked.checkout, "tag", "-d", "v1.23.0")
    assert "+" not in locked.wheel("--prebuilt").name
    locked.empty_checkout()
    locked.tool("install", code=3)
    locked.tool("install", "--prebuilt")
    assert locked.evaluate("info()['pin']['place']") == str(locked.lock)
    assert (locked.facts()["answer"], locked.compiles()) == (42, [])


def test_an_empty_checkout_needs_a_lock_that_records_a_release(host):
    commit(host.checkout)
    host.tool("pin", "--offline")
    host.empty_checkout()
    assert (
        "only when the lock records a release"
        in host.tool("wheel", "--prebuilt", code=3).stderr
    )


def test_a_wheel_with_another_hash_than_the_locks_is_refused(locked):
    replace(
        locked.lock,
        json.loads(locked.lock.read_text())["wheels"][0]["sha256"],
        "0" * 64,
    )
    assert (
        "but the lock records 0000"
        in locked.tool("install", "--prebuilt", code=3).stderr
    )


@pytest.mark.parametrize(
    "change", ["binding", "commit", "wrong tag", "moved tag", "patch"]
)
def test_anything_unproven_is_built_and_says_why(host, change):
    if change == "binding":  # in no wheel, so comparing files would miss it
        replace(host.checkout / "python/parts/facts.cpp", "answer(),", "answer() + 1,")
    elif change == "patch":
        host.patch(ANSWER_PATCH)
    else:
        replace(host.checkout / "include/cudnn_frontend.h", "42", "43")
        commit(host.checkout, "v1.23.1" if change == "wrong tag" else None)
        git(host.root, "add", "-A")
    if change == "moved tag":
        git(host.checkout, "tag", "-f", "v1.23.0")
    assert "published wheel cannot be used" in host.tool("install", "--prebuilt").stderr
    assert host.facts()["answer"] == 43


def test_python_changes_ride_on_the_published_module(locked):
    locked.patch(GREETING_PATCH)
    with_checkout = locked.wheel("--prebuilt")
    locked.empty_checkout()
    shutil.rmtree(locked.cache / "v1/wheels")
    assert locked.json("install", "--prebuilt")["version"] in with_checkout.name
    assert (locked.facts()["greeting"], locked.compiles()) == ("patched", [])
    assert locked.provenance()["module"]["origin"] == "published"


def test_a_native_patch_is_never_paired_with_the_published_module(locked):
    locked.patch(ANSWER_PATCH)
    locked.empty_checkout()
    assert "changes native code" in locked.tool("install", "--prebuilt", code=3).stderr


def test_a_version_pin_takes_the_real_published_wheel_and_python_patches(by_version):
    assert by_version.json("install")["version"] == "1.23.0"
    by_version.patch(
        "--- /dev/null\n+++ b/python/cudnn/ours.py\n@@ -0,0 +1 @@\n+VALUE = 5\n",
        version="1.23.0",
    )
    assert "lacks patches" in by_version.evaluate("supports().reason")
    assert by_version.json("install", "--offline")["version"].startswith(
        "1.23.0+vendored.g"
    )
    assert by_version.evaluate(
        "get_symbol('ours.VALUE'), bool(supports(symbols='pygraph'))"
    ) == [
        5,
        True,
    ]


def test_one_of_our_own_builds_on_the_index_is_not_taken_for_the_published_one(
    by_version, warm_cache
):
    ours = next(warm_cache.glob("v1/wheels/*"))
    assert "+" not in by_version.wheel(PIP_FIND_LINKS=f"{ours} {downloads.LINKS}").name


@pytest.mark.parametrize(
    "name", ["../evil.py", "/tmp/evil.py", "cudnn/../../evil.py", "cudnn/unlisted.py"]
)
def test_a_wheel_with_unsafe_or_unlisted_paths_is_refused(by_version, index, name):
    wheel = next(index.glob("*.whl"))
    rezip(
        wheel,
        by_version.base / "bad" / wheel.name,
        lambda files: files.update({name: b"x"}),
    )
    error = by_version.tool(
        "install", "--private", code=3, PIP_FIND_LINKS=by_version.base / "bad"
    )
    assert name in error.stderr
    assert not list(by_version.base.rglob("evil.py"))


def test_our_own_lock_agrees_with_the_gitlink_and_the_index(by_version):
    lock = json.loads((REPOSITORY / "cudnn-frontend.lock").read_text())
    for abi in ("cp310", "cp311", "cp312", "cp313"):
        assert any(f"-{abi}-{abi}-" in wheel["name"] for wheel in lock["wheels"])
    by_version.configure()
    write(by_version.lock, json.dumps(lock))
    assert by_version.wheel("--prebuilt").name in {
        wheel["name"] for wheel in lock["wheels"]
    }
    if (REPOSITORY / ".git").exists():
        assert lock["commit"] in git(REPOSITORY, "ls-files", "--stage", "3rdparty")


def test_a_file_that_the_published_build_generated_is_kept_and_a_deleted_one_is_not(
    host, index
):
    files = {**unzip(next(index.glob("*.whl"))), "cudnn/generated.py": b""}
    (host.checkout / "python/cudnn/greeting.py").unlink()
    repacked = unzip(
        host.wheel("--prebuilt", PIP_FIND_LINKS=pack(files, host.base / "index").parent)
    )
    assert "cudnn/generated.py" in repacked and "cudnn/greeting.py" not in repacked
