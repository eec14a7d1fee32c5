"""Seeded properties of the readers that we wrote, and of the key."""

import difflib
import json
from contextlib import suppress

from hypothesis import assume, given
from hypothesis import strategies as st

from cudnn_vendor import _files, _git
from cudnn_vendor_build import CudnnVendorError, _settings
from cudnn_vendor_build._formats import records, unified_diff
from cudnn_vendor_build._pin import patch_applier, patch_files
from cudnn_vendor_build._system import report, versions
from projects import ANSWER_PATCH, GREETING_PATCH, MINIATURE, REPOSITORY, git, read_tree

NUMBERS = st.lists(st.integers(0, 3), min_size=1, max_size=4).map(
    lambda n: ".".join(map(str, n))
)
VERSIONS = st.builds(
    str.__add__, NUMBERS, st.sampled_from(["", "", "rc1", ".dev0", ".post1", "+x"])
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2)
    ),
    max_leaves=3,
)
LINES = st.lists(
    st.sampled_from(["a", "b", "", " ", "-- a", "++ b", "@@ x", "\\", "\f", "\u00e9"])
)
FILES = read_tree(MINIATURE)


@given(st.text(), VERSIONS, st.sampled_from(["'", '"', '"""']))
def test_the_version_literal_is_found_below_any_text(text, version, quote):
    assert (
        versions.in_source(f"{text}\n__version__ = {quote}{version}{quote}") == version
    )


@given(st.text("ab \"\\#;=[]'\u00e9", min_size=1, max_size=8))
def test_gitmodules_is_read_as_git_writes_it(tmp_path_factory, path):
    root = tmp_path_factory.mktemp("modules")
    for key, value in (("path", path), ("url", "../cudnn-frontend.git")):
        git(root, "config", "-f", ".gitmodules", f"submodule.x.{key}", value)
    assert _git.frontend_submodule(str(root)) == path


@given(LINES, LINES, st.integers(0, 3))
def test_a_diff_turns_the_old_text_into_the_new_and_back(old, new, context):
    assume(old != new)
    old, new = ([line + "\n" for line in lines] for lines in (old, new))
    text = "".join(difflib.unified_diff(old, new, "a/x", "b/x", n=context))
    (change,) = unified_diff.parse(text.encode())
    before, after = "".join(old).encode(), "".join(new).encode()
    assert unified_diff.apply(before, change.hunks) == after
    assert unified_diff.apply(after, change.reversed().hunks) == before


@given(st.data())
def test_a_mangled_patch_is_applied_or_refused_but_never_crashes(data):
    text = f'diff --git "a/x" "b/x"\nrename from x\nrename to y\n{ANSWER_PATCH}{GREETING_PATCH}'.encode()
    text = text[data.draw(st.sampled_from([0, text.index(b"---")])) :]
    at = data.draw(st.integers(0, len(text)))
    mangled = (
        text[:at]
        + data.draw(st.binary(max_size=3))
        + text[at + data.draw(st.integers(0, 40)) :]
    )
    try:
        assert (
            patch_applier.apply(FILES, (patch_files.parse("x", mangled),)).hashes
            != FILES.hashes
        )
    except CudnnVendorError as error:
        assert error.exit_code == 3 and error.remedy


@given(st.data(), JSON)
def test_a_lock_with_any_field_replaced_is_read_whole_or_refused(data, value):
    lock = json.loads((REPOSITORY / "cudnn-frontend.lock").read_text())
    lock[data.draw(st.sampled_from(sorted(lock)))] = value
    with suppress(_files.UnreadableError):
        read = records.parse(records.Lock, json.dumps(lock).encode(), "lock")
        assert json.loads(records.to_bytes(read)) == lock
        assert isinstance(read.version, str) and isinstance(read.release, bool)


@given(st.sampled_from(sorted(_settings.PARSERS)), JSON)
def test_any_setting_is_accepted_or_refused_by_name(key, value):
    try:
        assert _settings.load(MINIATURE, {key: value}).root == MINIATURE
    except CudnnVendorError as error:
        assert f"`{key}`" in error.cause and error.exit_code == 2


@given(st.text("ab:@%!$", min_size=1))
def test_a_password_is_always_hidden(password):
    hidden = report.redact(f"see https://me:{password}@host/x?sig={password} now")
    assert hidden == "see https://****@host/x?**** now"
