"""The newest layout: kernels that ship as source, generated files, and binding files that clash."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import downloads
from cudnn_vendor_build._formats.records import CompiledModule
from cudnn_vendor_build._pin import trees
from cudnn_vendor_build._system import disk
from cudnn_vendor_build._wheels import contents
from projects import Project, replace, unzip, use_nanobind_layout, write

KERNELS = "python/cudnn/kernels"
TABLE = b"\xff\r\n\xfe\r\n"


def arrange(host):
    use_nanobind_layout(host.checkout)
    (host.checkout / KERNELS / "table.bin").write_bytes(TABLE)
    # This spares only nanobind's own library.
    return host.reusing_objects()


@pytest.fixture(scope="session")
def built(shared, upstream, warm_cache):
    def fill(folder):
        host = arrange(Project(folder, upstream).with_cached(warm_cache, "headers"))
        host.tool("install", "--no-build-isolation")
        assert host.facts()["answer"] == 42

    return shared("nanobind", fill)


@pytest.fixture
def newest(cold, built):
    return arrange(cold.with_cached(built / "cache", "wheels"))


def package(wheel):
    return {
        n.removeprefix("cudnn/"): data
        for n, data in unzip(wheel).items()
        if n.startswith("cudnn/")
    }


def test_each_source_is_compiled_once_and_the_flags_reach_every_target(
    built, warm_cache
):
    lines = [
        line
        for line in (built / "compiled.txt").read_text().splitlines()
        if "cmTC_" not in line
    ]
    sources = Counter(Path(line.split()[-1]).name for line in lines)
    ours = {
        name
        for line in lines
        if "_compiled_module.dir" in line
        for name in [Path(line.split()[-1]).name]
    }
    assert ours == {
        "unity_batch0_cxx.cxx",
        "unity_batch1_cxx.cxx",
        "sdpa_dense_binding.cpp",
    }
    assert set(sources.values()) == {1} and any(
        "nanobind-static" in line for line in lines
    )
    assert {re.findall(r" (-O\w)", line)[-1] for line in lines} == {"-O1"}
    assert {re.findall(r" -f(no-)?rtti", line)[-1] for line in lines} == {""}


def test_a_repack_holds_what_the_trees_own_build_would(newest):
    replace(newest.checkout / KERNELS / "scale.cu", "2", "3")
    replace(newest.checkout / "python/cudnn/greeting.py", "hello", "edited")
    write(newest.checkout / KERNELS / "deep/new.cu", "ships")
    write(newest.checkout / KERNELS / "NEW.md", "does not")
    (newest.checkout / KERNELS / "SHA256SUMS").unlink()
    newest.patch(
        f"--- /dev/null\n+++ b/{KERNELS}/patched.md\n@@ -0,0 +1 @@\n+always ships\n"
    )
    repacked = newest.wheel()
    files, data = package(repacked), repacked.read_bytes()
    kernels = {
        name.removeprefix("kernels/") for name in files if name.startswith("kernels/")
    }
    assert kernels == {"scale.cu", "deep/new.cu", "shared.h", "table.bin", "patched.md"}
    assert (files["kernels/table.bin"], files["generated.py"]) == (
        TABLE,
        b"BINDING = 'nanobind'\n",
    )
    assert b"3" in files["kernels/scale.cu"] and newest.compiles() == []
    shutil.rmtree(newest.cache / "v1/wheels")
    compiled = newest.wheel("--no-build-isolation")
    assert package(compiled) == files and compiled.read_bytes() == data


def test_line_ends_of_package_data_are_in_the_key_but_not_in_the_version(newest):
    first = newest.wheel()
    (newest.checkout / KERNELS / "table.bin").write_bytes(TABLE.replace(b"\r", b""))
    second = newest.wheel(PATH="/nowhere")
    assert (second.name, package(second)["kernels/table.bin"]) == (
        first.name,
        b"\xff\n\xfe\n",
    )


def test_package_data_that_the_compiler_read_is_native(newest):
    replace(newest.checkout / KERNELS / "shared.h", "1", "2")
    assert (
        "no compiler is on PATH" in newest.tool("wheel", code=4, PATH="/nowhere").stderr
    )


def test_where_the_globs_do_not_explain_a_build_only_a_build_places_a_new_file():
    tree = trees.of_files({"python/cudnn/a.cu": b"1", "python/cudnn/b.md": b"2"})
    module = CompiledModule(origin="compiled", data_names=disk.digest_of(sorted(tree)))
    edited = trees.of_files({**tree, "python/cudnn/a.cu": b"3"})
    assert contents.can_reuse(module, edited)
    assert list(
        contents.shipped(module, edited, tree.only(lambda n: n.endswith(".cu")))
    ) == ["python/cudnn/a.cu"]
    assert not contents.can_reuse(
        module, trees.of_files({**tree, "python/cudnn/c.cu": b""})
    )


def test_an_unknown_clash_costs_only_its_own_batch(cold):
    use_nanobind_layout(cold.checkout)
    # The plain binding spares this test nanobind's own sources.
    settings = cold.checkout / "python/CMakeLists.txt"
    replace(
        settings,
        "nanobind_add_module(_compiled_module NOMINSIZE\n  nanobind.cpp",
        "python_add_library(_compiled_module MODULE WITH_SOABI\n  plain.cpp",
    )
    replace(settings, "target_compile_options(nanobind-static PRIVATE -frtti)", "")
    for number in (12, 13):
        write(
            cold.checkout / f"python/pygraph/{number}.cpp",
            f"static int same() {{ return 1; }}\nint f{number}() {{ return same(); }}\n",
        )
    assert (
        "separately: 12.cpp, 13.cpp"
        in cold.tool("wheel", "--no-build-isolation").stderr
    )
    assert Counter(Path(line.split()[-1]).name for line in cold.compiles()) == {
        "unity_batch0_cxx.cxx": 1,
        "unity_batch1_cxx.cxx": 2,
        **dict.fromkeys(["sdpa_dense_binding.cpp", "12.cpp", "13.cpp"], 1),
    }


def test_a_kernel_patch_on_the_real_1_35_1_needs_no_compiler(by_version):
    published = downloads.frontend("1.35.1")
    downloads.frontend_wheel("1.35.1")
    names = [
        min(str(p.relative_to(published)) for p in published.glob(f"cudnn/**/*.{end}"))
        for end in ("cu", "md")
    ]
    patch = "".join(
        f"--- a/{name}\n+++ b/{name}\n@@ -0,0 +1 @@\n+// ours\n" for name in names
    )
    by_version.patch(patch, version="1.35.1")
    by_version.tool("install", "--no-deps", PATH="/nowhere")
    for name in names:
        assert (by_version.venv.site / name).read_bytes() == b"// ours\n" + (
            published / name
        ).read_bytes()
    assert by_version.evaluate(
        "bool(supports(symbols='pygraph')), info()['warning']"
    ) == [
        True,
        None,
    ]
    ours, theirs = (
        {
            str(p.relative_to(top))
            for p in (top / "cudnn").rglob("*")
            if p.is_file() and p.suffix != ".pyc"
        }
        for top in (by_version.venv.site, published)
    )
    assert ours - theirs == {"cudnn/cudnn-vendor.json"} and theirs <= ours
