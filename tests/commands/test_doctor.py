import shutil

import downloads
from projects import write


def findings(project, *arguments, **options):
    found = {}
    for each in project.json("doctor", *arguments, **options)["findings"]:
        line = "{status} {text} {remedy}\n".format(**each)
        found[each["topic"]] = found.get(each["topic"], "") + line
    return found


def test_a_healthy_install(by_version):
    by_version.venv.link(downloads.frontend("1.23.0")).link(downloads.backend())
    found = findings(by_version)
    assert found["pin"].startswith("ok 1.23.0")
    assert f"{by_version.venv.site}/cudnn (environment)" in found["frontend"]
    assert "cuDNN 9.24.0 from /" in found["backend"]
    assert "experimental-recursion" in found["known defect"]


def test_provenance_conflicts_and_a_missing_backend(warm):
    warm.tool("install", "--private")
    for name in ("cu12", "cu13"):
        write(warm.venv.site / f"nvidia_cudnn_{name}-9.1.0.dist-info/METADATA", "")
    found = findings(warm, code=1)
    assert "(private)" in found["frontend"] and "compiler " in found["provenance"]
    assert found["conflict"].startswith("problem several backends")
    assert found["backend"].startswith("problem")


def test_it_survives_an_install_that_crashes(by_version):
    shutil.copytree(
        downloads.frontend("1.23.0"), by_version.venv.site, dirs_exist_ok=True
    )
    write(by_version.venv.site / "cudnn/graph.py", "import ctypes; ctypes.string_at(0)")
    found = findings(by_version, code=1)
    assert "signal 11" in found["process"] and "while importing" in found["process"]
    assert "cudnn/graph.py was altered" in found["files"]


def test_two_cuda_runtimes_break_an_old_frontend(by_version):
    by_version.venv.link(downloads.frontend("1.23.0")).link(downloads.backend())
    wheels = ("nvidia-cuda-runtime==13.0.96", "nvidia-cuda-runtime-cu12==12.9.79")
    path = ":".join(
        str(next(downloads.unpacked(w).glob("nvidia/*/lib"))) for w in wheels
    )
    assert (
        "both visible"
        in findings(by_version, code=1, LD_LIBRARY_PATH=path)["CUDA runtime"]
    )


def test_gpu_with_no_device_says_so(by_version):
    by_version.venv.link(downloads.frontend("1.23.0")).link(downloads.backend())
    found = findings(by_version, "--gpu", code=1, CUDA_VISIBLE_DEVICES="")
    assert (
        "no NVIDIA driver" in found["attention"]
        or "no CUDA device" in found["attention"]
    )
    assert "build_plans() returns None" in found["normal"]
