"""`diff`: what changes between two frontends."""

import shutil
import textwrap

import pytest

import downloads
import indexes
from projects import Project, git, snapshot, write


def diff(project, old, new):
    return project.json("diff", *map(downloads.frontend_wheel, (old, new)))


def test_diff_of_published_versions_names_a_lost_parameter(by_version):
    downloads.frontend_wheel("1.22.1")
    text = by_version.tool("diff", "1.22.1", "1.23.0").stdout
    assert "cudnn.grouped_gemm_quant_wrapper_sm100: lost c_dtype" in text
    assert "\n  cudnn.GemmSreluSm100\n" in text.partition("Added:")[2]
    assert "the compiled module" not in text


def test_diff_reports_requirements_and_the_python_floor(by_version):
    result = diff(by_version, "1.28.0", "1.29.0")
    assert result["python"] == {"old": ">=3.9", "new": ">=3.10"}
    assert {"apache-tvm-ffi>=0.1.11", "nvidia-cutlass-dsl[cu13]>=4.6.2"} <= {
        *result["requirements_added"]
    }


def test_diff_does_not_take_a_name_made_lazy_for_a_removed_one(by_version):
    result = diff(by_version, "1.31.0", "1.35.1")
    assert "cudnn.jax" in result["removed"]
    assert not [
        name
        for name in result["removed"]
        if name.startswith(("cudnn.NSA", "cudnn.CSA", "cudnn.DSA"))
    ]
    assert (result["defects_lost"], result["defects_gained"]) == (
        ["teardown-use-after-free"],
        [],
    )


def test_diff_of_checkouts_imports_nothing(project, upstream):
    for folder, signature in (
        (project.checkout, "a, b=1, *, c=2"),
        (project.base / "new", "b, a, *, d, c=3"),
    ):
        if not folder.exists():
            git(project.base, "clone", "-q", upstream, folder)
        write(
            folder / "python/cudnn/api.py",
            f"raise SystemExit(9)\ndef call({signature}): ...\n",
        )
    write(project.base / "new/python/cudnn/broken.py", "def (")
    result = project.json("diff", project.checkout, project.base / "new")
    assert result["changed"]["cudnn.api.call"] == [
        "default of b: 1 -> required",
        "default of c: 2 -> 3",
        "gained d (required)",
        "positions moved, from a on",
    ]
    assert "cudnn.broken, which does not parse" in result["unseen"]
    assert (
        "not a version, a wheel or a checkout"
        in project.tool("diff", "x", "y", code=2).stderr
    )


def test_checkouts_that_differ_only_in_their_bindings_differ(project):
    new = project.base / "new"
    git(project.base, "clone", "-q", project.checkout, new)
    write(new / "python/more_bindings.cpp", "")
    text = project.tool("diff", project.checkout, new).stdout
    assert "Files:\n  python/more_bindings.cpp: added\n" in text


@pytest.fixture
def clone(tmp_path):
    """A project that never ran `init`, with an index of two small releases."""
    clone = Project(tmp_path)
    clone.links = tmp_path / "links"
    clone.variables["PIP_FIND_LINKS"] = clone.links
    clone.wheels = [
        indexes.frontend_wheel(clone.links, version, files={"cudnn/ops.py": text})
        for version, text in (("1.25.0", "def old(): ..."), ("1.26.0", "new = 1"))
    ]
    with open(clone.root / "pyproject.toml", "a") as file:
        file.write('dependencies = ["nvidia-cudnn-frontend>=1.25"]\n')
    return clone


def test_the_words_of_run_work_in_a_clone_that_never_ran_init(clone):
    before = snapshot(clone.root)
    result = clone.json("diff", "lowest", "latest")
    assert (result["old"], result["removed"]) == ("1.25.0", ["cudnn.ops.old"])
    assert (
        "stands for 2 releases" in clone.tool("diff", "accept", "latest", code=2).stderr
    )
    assert "diff lowest latest" in clone.tool("diff", "lowest", code=2).stderr

    clone.venv.pip("install", clone.wheels[-1], env=clone.env())
    result = clone.json("diff", "lowest")
    assert (result["old"], result["removed"]) == ("1.26.0", ["cudnn.ops.new"])
    assert snapshot(clone.root) == before


def test_a_table_is_made_once_and_needs_no_wheel_after_that(clone):
    write(clone.root / "code.py", "from cudnn.kernels.gemm import launch")
    files = {"cudnn/kernels/gemm.py": "def launch(): ..."}
    indexes.frontend_wheel(clone.links, "1.26.0", files=files)
    first = clone.tool("audit", code=1)
    assert "Reading the API of 1.25.0" in first.stderr
    shutil.rmtree(clone.cache / "v1/published")
    again = clone.tool("audit", code=1)
    assert again.stdout == first.stdout
    assert "Reading" not in again.stderr and "Downloading" not in again.stderr


def test_a_method_whose_positions_are_not_known_raises_no_alarm(clone):
    graph = """
        class pygraph: ...

        def make(unheard_of):
            return lambda self, *args, **kwargs: unheard_of

        setattr(pygraph, "norm", make(("x", "scale")))
    """
    files = {
        "cudnn/__init__.py": "from ._pygraph import pygraph",
        "cudnn/_pygraph.py": textwrap.dedent(graph),
        "cudnn/_compiled_module.py": "class backend_graph:\n def norm(self, x): ...",
    }
    indexes.frontend_wheel(clone.links, "1.26.0", files=files)
    plain = {"cudnn/__init__.py": "class pygraph:\n def norm(self, x, scale): ..."}
    indexes.frontend_wheel(clone.links, "1.25.0", files=plain)
    write(clone.root / "code.py", "import cudnn\ncudnn.pygraph().norm(1, 2)")
    assert "0 problems" in clone.tool("audit").stdout


def test_an_import_that_fails_is_reported_and_tried_again(clone):
    files = {"cudnn/__init__.py": "import numpy\n", "cudnn/ops.py": ""}
    indexes.frontend_wheel(clone.links, "1.26.0", files=files)
    for _ in range(2):
        done = clone.tool("diff", "1.25.0", "1.26.0")
        assert "Removed:\n  cudnn.ops.old\n" in done.stdout
        assert "module of 1.26.0: importing it failed" in done.stdout
        assert "Reading the API of 1.26.0" in done.stderr


def test_a_release_with_no_wheel_for_this_python_is_still_read(clone):
    tag = f"cp39-cp39-{indexes.PLATFORM}"
    indexes.frontend_wheel(clone.links, "1.24.0", tag, {"cudnn/ops.py": "older = 1"})
    result = clone.json("diff", "1.24.0", "1.25.0")
    assert result["removed"] == ["cudnn.ops.older"]
    assert "the compiled module of 1.24.0: it has no wheel for" in result["unseen"][0]


def test_a_pinned_source_at_a_release_has_its_compiled_names(by_revision, index):
    by_revision.tool("pin", "--offline")
    by_revision.variables["PIP_FIND_LINKS"] = index
    for old in ("pin", "v1.23.0"):
        unseen = by_revision.json("diff", old, "v1.31.0")["unseen"]
        assert [line for line in unseen if "compiled" in line] == [
            "the compiled module of 1.31.0: it is not built, "
            "and its published wheel cannot be had"
        ]
