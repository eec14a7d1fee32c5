"""Problems that `doctor` meets in its test process, such as the shim's reasons."""

from pathlib import Path

import downloads
from projects import GREETING_PATCH, replace, write

from .of_installs import of_doctor
from .rows import running
from .stage import FRONTEND

CRASH = "import ctypes; ctypes.string_at(0)\n"


def no_frontend_and_no_pin(stage):
    for wheel in stage.index.glob("*-1.32.0-*"):
        wheel.unlink()


def no_frontend(stage):
    stage.with_release_pinned()


def another_frontend(stage):
    stage.with_release_pinned().with_release_installed("1.22.0")


def frontend_without_the_patch(stage):
    stage.with_release_pinned().with_release_installed().patch(GREETING_PATCH)


def truncated_module(stage):
    stage.with_release_pinned().with_release_installed()
    module = next(stage.package.glob("_compiled_module*"))
    module.write_bytes(module.read_bytes()[:1000])


def unreadable_provenance(stage):
    stage.with_release_pinned().with_release_installed()
    write(stage.package / "cudnn-vendor.json", "{")


def missing_patch(stage):
    stage.with_release_pinned(patches=["fix.patch"]).with_release_installed()


def stray_file_named_cudnn(stage):
    stage.with_release_installed()
    write(stage.root / "cudnn.py", "")


def remove_the_named_module(stage, problem):
    problem.expect("Rename or remove it")
    Path(problem.value(r"gives (\S+),")).unlink()


def stray_file_that_breaks_the_import(stage):
    stage.with_release_installed()
    write(stage.root / "cuda.py", "")
    write(stage.venv.site / "cuda/__init__.py", "bindings = None\n")
    with_code_on_import(stage, "from cuda import bindings\n")


def remove_the_named_shadow(stage, problem):
    Path(problem.value(r"(\S+) shadows `cuda`: rename or remove it")).unlink()


def with_code_on_import(stage, code):
    """Have the installed frontend run some code. RECORD does not show the change."""
    module = stage.package / "greeting.py"
    module.write_text(module.read_text() + code)
    record = next(stage.venv.site.glob("nvidia_cudnn_frontend-*/RECORD"))
    lines = record.read_text().splitlines(keepends=True)
    listed = next(line for line in lines if line.startswith("cudnn/greeting.py"))
    replace(record, listed, "cudnn/greeting.py,,\n")


def crash_on_import_and_no_pin(stage):
    with_code_on_import(stage.with_release_installed(), CRASH)


def crash_on_import(stage):
    crash_on_import_and_no_pin(stage.with_release_pinned())


def two_cuda_runtimes(stage):
    stage.with_usual_tools().with_release_installed()
    wheels = ("nvidia-cuda-runtime==13.0.96", "nvidia-cuda-runtime-cu12==12.9.79")
    folders = [next(downloads.unpacked(name).glob("nvidia/*/lib")) for name in wheels]
    stage.variables["LD_LIBRARY_PATH"] = ":".join(map(str, folders))


def install_the_named_frontend(stage, problem):
    version = problem.value(r"or use (\S+) or later")
    stage.venv.pip("install", "--no-deps", f"{FRONTEND}>={version}", env=stage.env())


def reinstall_as_the_files_problem_says(stage, problem):
    problem.expect("Restore it, or reinstall")
    (of_files,) = [other for other in stage.report if other.topic == "files"]
    stage.type(of_files.command())


def cublas_where_cudnn_does_not_look(stage):
    stage.has_backend = True
    stage.with_usual_tools().venv.link(downloads.frontend("1.23.0"))
    downloads.lay_out(stage.venv.site, downloads.CUBLAS)
    cudnn = downloads.unpacked(downloads.BACKEND) / "nvidia/cudnn/lib"
    stage.variables["LD_LIBRARY_PATH"] = cudnn


def export_as_the_backend_problem_says(stage, problem):
    line = f"{problem.command('export')}; printenv LD_LIBRARY_PATH"
    stage.variables["LD_LIBRARY_PATH"] = stage.type(line).strip()


ROWS = [
    of_doctor("imported_frontend.findings", no_frontend_and_no_pin, "not installed"),
    of_doctor("_choice.choose_copy", no_frontend, "not installed"),
    of_doctor("_mismatches.enforce", another_frontend, "is not the pinned"),
    of_doctor("_mismatches.enforce", frontend_without_the_patch, "lacks patches"),
    of_doctor("_libraries.refuse_truncated", truncated_module, "is truncated"),
    of_doctor(
        "_records.reading_record 2",
        unreadable_provenance,
        "cannot be read",
        reinstall_as_the_files_problem_says,
    ),
    of_doctor("_project.find_pin", missing_patch, "fix.patch", running("patch drop")),
    of_doctor(
        "_copies._not_the_frontend",
        stray_file_named_cudnn,
        "is not the cuDNN frontend",
        remove_the_named_module,
    ),
    of_doctor(
        "_importing.import_copy 2",
        stray_file_that_breaks_the_import,
        "is broken",
        remove_the_named_shadow,
    ),
    of_doctor("process_exit.findings", crash_on_import, "while importing"),
    of_doctor("process_exit.findings", crash_on_import_and_no_pin, "while importing"),
    of_doctor(
        "backend._of_cuda_runtime",
        two_cuda_runtimes,
        "both visible",
        install_the_named_frontend,
    ),
    of_doctor(
        "backend_remedies._of_missing_cublas",
        cublas_where_cudnn_does_not_look,
        "does not look in",
        export_as_the_backend_problem_says,
    ),
]
