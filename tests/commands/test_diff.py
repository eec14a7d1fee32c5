"""`diff`: what changes between two frontends."""

import downloads
from projects import git, write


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
