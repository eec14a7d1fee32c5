"""Pins with no submodule: `revision`, and a `version` whose patch needs the release's source."""

import json
import shutil
from pathlib import Path

import pytest

from cudnn_vendor_build import CudnnVendorError, _settings
from cudnn_vendor_build._context import Context
from cudnn_vendor_build._pin import revisions
from projects import (
    ANSWER_PATCH,
    commit,
    git,
    replace,
    run,
    serving,
    set_version,
    snapshot,
    write,
)


@pytest.fixture
def host(by_revision, warm_cache):
    by_revision.with_cached(warm_cache, "headers", "wheels").tool("init")
    return by_revision


def test_a_revision_is_the_same_build_as_a_checkout_and_a_hit_needs_no_source(
    host, warm_cache
):
    lock = json.loads(host.lock.read_text())
    assert (lock["commit"], lock["release"]) == (
        git(host.upstream, "rev-parse", "v1.23.0"),
        True,
    )
    assert (
        "return 42"
        in Path(host.tool("headers").stdout.strip(), "cudnn_frontend.h").read_text()
    )
    shutil.rmtree(host.upstream)
    shutil.rmtree(host.cache / "v1/sources")
    assert (
        host.json("install", "--offline")["version"]
        in next(warm_cache.glob("v1/wheels/*/*.whl")).name
    )
    found = host.evaluate("info()")
    assert (found["pin"]["commit"], found["warning"], host.compiles()) == (
        lock["commit"],
        None,
        [],
    )
    host.tool("check")
    assert (
        "fetch` on a connected"
        in host.tool("patch", "edit", "x", "--offline", code=4).stderr
    )


def test_a_moved_tag_is_refused_until_it_is_pinned_by_name(host):
    git(host.upstream, "checkout", "-q", "v1.23.0")
    write(host.upstream / "python/cudnn/more.py", "")
    moved = commit(host.upstream)
    git(host.upstream, "tag", "-f", "v1.23.0")
    shutil.rmtree(host.cache / "v1/sources")
    assert "The tag was moved" in host.tool("headers", code=3).stderr
    assert host.json("pin")["commit"] != moved
    assert host.json("pin", "v1.23.0")["commit"] == moved


def test_a_lock_with_other_content_is_refused(host):
    replace(host.lock, json.loads(host.lock.read_text())["source"], "0" * 64)
    assert "but the lock records" in host.tool("headers", code=3).stderr


def test_pin_moves_it_to_a_release_a_commit_or_where_a_branch_is(host):
    assert (
        host.json("pin", "1.22.0")["revision"]
        == host.settings()["revision"]
        == "v1.22.0"
    )
    assert host.json("pin", "main")["revision"] == git(
        host.upstream, "rev-parse", "main"
    )
    assert "1.31.0+vendored" in host.json("version")["requirement"]
    before = snapshot(host.root)
    assert "has no v9.9.9" in host.tool("pin", "9.9.9", code=3).stderr
    assert snapshot(host.root) == before


def test_an_edited_setting_is_off_the_lock(host):
    host.tool("install")
    host.configure(revision="v1.22.0")
    assert "the lock records v1.23.0" in host.tool("install", code=3).stderr
    assert "restore the `revision`" in host.evaluate("info()['warning']")


def test_a_release_is_made_from_it(host):
    host.tool("release", host.base / "out")
    assert "installs offline" in host.tool("verify", host.base / "out").stdout


@pytest.mark.parametrize("key", ["revision", "repository"])
def test_a_value_is_never_an_option_of_git(by_revision, key):
    by_revision.configure(**{key: f"--upload-pack=touch {by_revision.base}/ran"})
    assert f"`{key}`" in by_revision.tool("pin", code=2).stderr


def test_nor_is_one_that_got_past_the_settings(by_revision):
    settings = _settings.load(by_revision.root, {"cache_dir": by_revision.cache})
    option = f"--upload-pack=touch {by_revision.base}/ran"
    with pytest.raises(CudnnVendorError):
        revisions.fetch(
            Context(settings._replace(repository=option)), str(by_revision.upstream)
        )
    assert not (by_revision.base / "ran").exists()


def test_credentials_reach_no_output_and_no_file(by_revision):
    with serving(by_revision.base, lambda headers: False) as server:
        url = f"http://me:s3cret@{server}/frontend"
        done = by_revision.tool(
            "pin",
            "-v",
            "--json",
            code=4,
            CUDNN_VENDOR_REPOSITORY=url,
            GIT_ALLOW_PROTOCOL="http",
        )
    assert server in done.output and "s3cret" not in done.output
    assert not [
        data
        for data in snapshot(by_revision.cache).values()
        if b"s3cret" in (data or b"")
    ]


@pytest.fixture
def release(by_revision, warm_cache, index):
    by_revision.defaults = {
        "version": "1.23.0",
        "repository": str(by_revision.upstream),
    }
    by_revision.variables["PIP_FIND_LINKS"] = index
    by_revision.patch(ANSWER_PATCH)
    return by_revision.with_cached(warm_cache, "headers")


def test_a_cpp_patch_on_a_version_builds_the_releases_source(release):
    lock = release.json("pin")
    assert (lock["source"], lock["commit"]) == (None, None)
    assert lock["release_commit"] == git(release.upstream, "rev-parse", "v1.23.0")
    assert release.json("install")["version"] in release.json("version")["requirement"]
    found = release.evaluate("info()")
    assert (
        release.facts()["answer"],
        found["warning"],
        found["provenance"]["source"],
    ) == (
        43,
        None,
        None,
    )
    assert found["provenance"]["release_source"] == lock["release_source"]
    assert release.json("install")["changed"] is False


def test_the_remedy_for_a_releases_moved_tag_works(release):
    release.tool("pin")
    git(release.upstream, "checkout", "-q", "v1.23.0")
    write(release.upstream / "NOTES.md", "moved")
    moved = commit(release.upstream)
    git(release.upstream, "tag", "-f", "v1.23.0")
    release.tool("cache", "prune", "--all")
    assert "pin v1.23.0`" in release.tool("pin", "1.23.0", code=3).stderr
    assert release.json("pin", "v1.23.0")["release_commit"] == moved


@pytest.mark.parametrize("tag", ["absent", "other content"])
def test_with_no_matching_tag_only_a_build_fails_and_names_revision(release, tag):
    git(
        release.upstream,
        "tag",
        *(["-d", "v1.23.0"] if tag == "absent" else ["-f", "v1.23.0", "v1.22.0"]),
    )
    assert "a build will need" in release.tool("pin").stderr
    assert (
        "43"
        in Path(release.tool("headers").stdout.strip(), "cudnn_frontend.h").read_text()
    )
    error = release.tool("install", code=3).stderr
    assert "no tag matches" in error and "`revision`" in error


@pytest.mark.parametrize("lacking", ["the tag", "the repository"])
def test_check_fails_until_the_source_for_a_header_patch_is_found(release, lacking):
    release.patch()
    tagged = git(release.upstream, "rev-parse", "v1.23.0")
    if lacking == "the tag":
        git(release.upstream, "tag", "-d", "v1.23.0")
    else:
        release.variables["CUDNN_VENDOR_REPOSITORY"] = release.base / "absent"
    opened = release.tool("patch", "edit", "fix")
    assert "include/" in opened.stderr and "the tag v1.23.0" in opened.stderr
    replace(Path(opened.stdout.strip(), "include/cudnn_frontend.h"), "42", "43")
    release.tool("patch", "save", "fix")
    said = release.tool("check", "--no-installed", code=1).stdout
    assert "the tag v1.23.0" in said and "patch drop patches/fix.patch`" in said

    release.tool("patch", "drop", "patches/fix.patch")
    release.tool("check", "--no-installed")
    release.tool("patch", "add", "patches/fix.patch")
    release.tool("check", "--no-installed", code=1)

    git(release.upstream, "tag", "-f", "v1.23.0", tagged)
    release.variables.pop("CUDNN_VENDOR_REPOSITORY", None)
    release.tool("pin")
    release.tool("check", "--no-installed")


def test_with_no_lock_the_shim_says_that_it_cannot_check(by_revision):
    done = run(
        by_revision.venv.python,
        "-c",
        "import cudnn_vendor; cudnn_vendor.supports()",
        cwd=by_revision.root,
    )
    assert "`revision` is not checked" in done.stderr


def test_a_tag_that_is_too_old_says_so_and_names_the_oldest_that_works(by_revision):
    set_version(by_revision.upstream, "1.4.0")
    (by_revision.upstream / "include/cudnn_frontend_version.h").unlink()
    commit(by_revision.upstream, "v1.4.0")
    error = by_revision.tool("pin", "v1.4.0", code=3).stderr
    assert "v1.4.0 is too old" in error and "v1.8.0" in error and "Restore" not in error
