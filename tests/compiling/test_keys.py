"""What changes a build's keys, and what does not."""

import os
import re
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cudnn_vendor_build._compiling import keys, module_source, variables
from cudnn_vendor_build._pin import patch_applier, patch_files, trees
from cudnn_vendor_build._pin.kinds import RevisionPin
from cudnn_vendor_build._system import disk, interpreter
from projects import ANSWER_PATCH, GREETING_PATCH, MINIATURE, REPOSITORY, read_tree

FILES = {**read_tree(MINIATURE), "python/cudnn/kernel.cu": b"//"}
PYTHON = interpreter.inspect()


class Keys(NamedTuple):
    wheel: str
    module: str


def key(files=FILES, patches=(), python=PYTHON, profile="fast", **variables):
    tree = trees.of_files(files)
    parsed = tuple(patch_files.parse("x", text.encode()) for text in patches)
    pin = RevisionPin("1.23.0", patches=parsed, digest=trees.digest(tree.hashes))
    with mock.patch.object(os, "environ", variables):
        source = module_source.of(patch_applier.apply(tree, parsed))
        module = keys.of_module(source, python, profile)
        return Keys(keys.of_wheel(pin, python, profile), disk.digest_of(module))


@given(
    st.sampled_from(sorted(FILES)),
    st.sampled_from(["edit", "rename", "delete"]),
    st.binary().map(lambda data: f"# {data.hex()}".encode()),
)
def test_any_change_to_a_file_changes_the_key(name, change, data):
    files = {other: FILES[other] for other in FILES if other != name}
    if change != "delete":
        moved = name.replace(".", "x.")
        files.update(
            {name: FILES[name] + data} if change == "edit" else {moved: FILES[name]}
        )
    assert key(files).wheel != key().wheel
    assert (key(files).module == key().module) == name.startswith("python/cudnn/")


def test_each_other_input_changes_the_key(tmp_path, monkeypatch):
    (tmp_path / "toolchain").write_text("x")
    names = (
        "CC",
        "CXX",
        "CXXFLAGS",
        "LDFLAGS",
        "LD_RUN_PATH",
        "CPATH",
        "CMAKE_PREFIX_PATH",
    )
    changed = [
        key(),
        key(patches=[ANSWER_PATCH]),
        key(profile="upstream"),
        key(python=PYTHON._replace(suffix=".cpython-399-x86_64-linux-gnu.so")),
        key(python=PYTHON._replace(machine="other")),
        key(CMAKE_TOOLCHAIN_FILE=str(tmp_path / "toolchain")),
        *(key(**{name: "x"}) for name in names),
    ]
    python_patch = key(patches=[GREETING_PATCH])
    assert python_patch.module == key().module and python_patch.wheel != key().wheel
    monkeypatch.setattr(keys, "RECIPE", 0)
    changed.append(key())
    assert (
        len({each.wheel for each in changed})
        == len({each.module for each in changed})
        == 14
    )


@given(
    st.permutations(sorted(FILES)),
    st.dictionaries(
        st.sampled_from(
            [
                "PATH",
                "HOME",
                "DEBUG",
                "MAX_JOBS",
                "CUDA_HOME",
                "CMAKE_CXX_COMPILER_LAUNCHER",
            ]
        ),
        st.text(),
    ),
    st.text("abc", min_size=1),
)
def test_nothing_else_changes_the_key(order, variables, word):
    python = PYTHON._replace(
        executable=word, prefix=word, site=word, path=[word], version=word
    )
    assert (
        key({name: FILES[name] for name in order}, python=python, **variables) == key()
    )


@pytest.mark.parametrize(
    ("name", "cleared"),
    [
        *(
            (name, True)
            for name in (
                "CUDNN_FRONTEND_PYTHON_STABLE_ABI",
                "DEBUG",
                "CMAKE_BUILD_TYPE",
            )
        ),
        ("_PYPROJECT_HOOKS_BUILD_BACKEND", True),
        *(
            (name, False)
            for name in (
                "CXXFLAGS",
                "CMAKE_PREFIX_PATH",
                "CMAKE_CXX_COMPILER_LAUNCHER",
                "CCACHE_DIR",
            )
        ),
    ],
)
def test_what_is_kept_out_of_a_build(monkeypatch, name, cleared):
    monkeypatch.setenv(name, "1")
    assert (name in variables.cleared()) is cleared


def test_the_manual_lists_every_variable():
    listed = re.findall(r"`(\w+)\*?`", (REPOSITORY / "docs/building.md").read_text())
    assert {*variables.KEYED, *variables.PASSED, *variables.CLEARED} - {
        *listed
    } == set()
