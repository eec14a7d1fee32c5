"""Which cuDNN and CUDA headers a build uses, and what it says of them."""

import os
from pathlib import Path

import pytest

from cudnn_vendor_build._compiling import choose_headers, download_headers, toolchain
from cudnn_vendor_build._pin import trees
from cudnn_vendor_build._system import interpreter
from projects import fake_cudnn, settings_at, write


@pytest.fixture
def python(tmp_path, monkeypatch):
    """An interpreter on a machine with no CUDA and no cuDNN."""
    monkeypatch.setattr("os.environ", {})
    monkeypatch.setattr(choose_headers, "SYSTEM_PREFIXES", ())
    monkeypatch.setattr(choose_headers._libraries, "find_library", lambda name: None)
    site = tmp_path / "site-packages"
    site.mkdir()
    return interpreter.inspect()._replace(
        prefix=str(tmp_path), site=str(site), path=[str(site)]
    )


@pytest.mark.parametrize(
    ("frontend", "tested", "wheel"),
    [
        (
            "1.23.0",
            92200,
            "jit-cu13==9.21.1.3",
        ),  # newer ones would rule out older backends
        ("1.25.0", 92400, "jit-cu13==9.27.0.42"),
        ("1.31.0", 92800, "cudnn-cu13==9.29.0.40"),
        ("1.99.0", 95000, "cudnn-cu13==9.29.0.40"),
    ],
)
def test_with_no_cudnn_the_headers_are_as_new_as_the_tree_tests_for(
    python, frontend, tested, wheel
):
    text = f"#if CUDNN_VERSION >= 90100\n#if (CUDNN_VERSION >= {tested})\n#if CUDNN_VERSION >= 99900"
    newest = choose_headers.newest_tested(
        trees.of_files({"include/a.h": text.encode()})
    )
    found = download_headers.of_cudnn(python, settings_at(), frontend, newest)
    assert found.folder is None and found.wheels[0].endswith(wheel)


def test_the_setting_beats_what_is_installed_and_a_variable_beats_the_setting(
    python, tmp_path
):
    installed = fake_cudnn(Path(python.site, "nvidia/cudnn"), 5).parents[1] / "include"

    def choose(wanted):
        return choose_headers.cudnn(
            python, settings_at(cudnn_headers=wanted), "1.23.0", None
        )

    assert [choose(each)[:2] for each in (None, "9.5", "9.50")] == [
        ("9.5.1", installed),
        ("9.5", installed),
        ("9.50", None),
    ]
    os.environ["CUDNN_PATH"] = str(fake_cudnn(tmp_path / "mine", 7).parents[1])
    assert choose("9.5").version == "9.7.1"


def test_with_no_cuda_headers_the_major_version_is_the_backends(python):
    assert choose_headers.cuda(python, settings_at()).version == ""
    write(Path(python.site, "nvidia_cudnn_cu12-9.20.0.dist-info/METADATA"), "")
    assert choose_headers.cuda(python, settings_at()).version == "12"
    assert choose_headers.cuda(python, settings_at(cuda_headers="13")).version == "13"


def test_a_toolkit_that_only_the_loader_knows_is_found(python, tmp_path, monkeypatch):
    write(tmp_path / "kit/include/cuda_runtime.h", "")
    write(tmp_path / "kit/include/cuda_runtime_api.h", "#define CUDART_VERSION 12040")
    monkeypatch.setattr(
        choose_headers._libraries,
        "find_library",
        lambda name: tmp_path / "kit/lib64" / name,
    )
    assert choose_headers.cuda(python, settings_at())[:2] == (
        "12",
        tmp_path / "kit/include",
    )
    write(Path(python.site, "nvidia_cudnn_cu13-9.20.0.dist-info/METADATA"), "")
    monkeypatch.setattr(
        choose_headers._libraries,
        "find_library",
        {"libcudart.so.12": tmp_path / "kit/lib64/x"}.get,
    )
    assert choose_headers.cuda(python, settings_at())[:2] == ("13", None)


def test_headers_that_lose_features_or_rule_out_the_backend_are_pointed_out(python):
    def warnings(*versions):
        return "".join(toolchain.header_warnings(*versions, python))

    assert "up to 9.29.0 are compiled out" in warnings("1.35.1", "9.27.0", "9.29.0")
    backend = Path(python.site, "nvidia_cudnn_cu13-9.19.0.56.dist-info")
    write(backend / "METADATA", "")
    assert "needs-backend-9.22" in warnings("1.23.0", "9.27.0", "9.22.0")
    backend.rename(backend.with_name("nvidia_cudnn_cu13-9.24.0.43.dist-info"))
    assert warnings("1.23.0", "9.27.0", "9.22.0") == ""


def test_the_setting_is_fetched_recorded_and_shown_by_doctor(cold):
    with open(cold.checkout / "include/cudnn_frontend.h", "a") as file:
        file.write("#if CUDNN_VERSION >= 92900\n#endif\n")
    cold.configure(cudnn_headers="9.27")
    assert (
        "compiled out"
        in cold.tool("install", CUDNN_FRONTEND_PYTHON_STABLE_ABI=1).stderr
    )
    assert (cold.facts()["cudnn"], cold.provenance()["module"]["cudnn"]) == (
        92700,
        "9.27.0",
    )
    assert cold.json("install")["changed"] is False
    assert "compiled out" in cold.tool("doctor", code=None).stdout
