"""Problems with the installed frontend's files, and with what others require."""

import json
import shutil

from projects import SUBMODULE, Venv, commit, replace, run, tiny_wheel, write

from .rows import CHECK, DOCTOR, Mended, running, running_every_remedy
from .stage import DSL, FRONTEND


def nothing_installed(stage):
    stage.with_release_pinned()


def nothing_installed_in_another_environment(stage):
    stage.with_release_pinned()
    stage.flags += ["--python", Venv(stage.base / "other").python]


def nothing_installed_for_a_project_elsewhere(stage):
    stage.with_release_pinned()
    stage.cwd = stage.base
    stage.flags += ["--root", stage.root]


def nothing_installed_beside_an_empty_checkout(stage):
    stage.with_submodule().empty_checkout()
    stage.flags.append("--prebuilt")


def another_release_installed(stage):
    stage.with_release_pinned().with_release_installed("1.22.0")


def deleted_file_and_no_pin(stage):
    stage.with_release_installed()
    (stage.package / "greeting.py").unlink()


def deleted_file(stage):
    deleted_file_and_no_pin(stage)
    stage.with_release_pinned()


def deleted_file_beside_an_empty_checkout(stage):
    stage.with_submodule().empty_checkout()
    deleted_file_and_no_pin(stage)


def altered_private_build(stage):
    stage.with_release_pinned().tool("install", "--private")
    replace(next(stage.root.glob(".*/**/cudnn/greeting.py")), "hello", "altered")


def with_editable_install_of_another_clone(stage):
    """Install the checkout as editable, and move on to a copy of the project."""
    stage.with_submodule().with_build_cached().tool("install", "--editable")
    stage.cwd = stage.base / "second"
    run("cp", "-R", stage.root, stage.cwd)


def editable_install_whose_source_is_gone(stage):
    with_editable_install_of_another_clone(stage)
    shutil.rmtree(stage.root)


def editable_install_of_another_commit(stage):
    with_editable_install_of_another_clone(stage)
    commit(stage.cwd / SUBMODULE)
    (stage.cwd / stage.lock.name).unlink()
    commit(stage.cwd)


def two_frontends_and_no_pin(stage):
    stage.with_release_installed("1.22.0").with_release_installed("1.23.0")


def two_frontends(stage):
    two_frontends_and_no_pin(stage)
    stage.with_release_pinned("1.22.0")


def two_backends(stage):
    stage.with_release_installed()
    for name in ("nvidia-cudnn-cu12", "nvidia-cudnn-cu13"):
        stage.with_installed(tiny_wheel(stage.index, name, "9.24.0.43"))


def with_framework(stage, name, version, requirement):
    """Install a framework that has a build record, and states no requirement."""
    record = {"format": 1, "version": version, "commit": None, "source": None}
    record.update(patches=[], release=True, requirement=requirement, accept=None)
    write(stage.venv.site / name / "cudnn-frontend.json", json.dumps(record))


def framework_with_no_frontend(stage):
    with_framework(stage, "framework", "1.22.0", f"{FRONTEND}==1.22.0")


def framework_with_another_frontend(stage):
    framework_with_no_frontend(stage)
    stage.with_release_installed("1.23.0")


def package_that_requires_another_frontend(stage):
    stage.with_release_installed("1.22.0")
    requires = [f"{FRONTEND}>=1.23,<1.30"]
    stage.with_installed(tiny_wheel(stage.index, "framework", "1", requires))


def packages_that_require_different_frontends(stage):
    package_that_requires_another_frontend(stage)
    stage.with_installed(tiny_wheel(stage.index, "old", "1", [f"{FRONTEND}<1.23"]))


def move_one_to_another_environment(stage, problem):
    problem.expect("Give those frameworks an environment each")
    stage.venv.pip("uninstall", "--yes", "framework")


def with_dsl_that_is_too_old(stage):
    """Install frontend 1.32.0 beside DSL 4.7.1, with 4.8.0 on the index."""
    stage.with_release_installed("1.32.0")
    stage.with_installed(tiny_wheel(stage.index, DSL, "4.7.1"))
    tiny_wheel(stage.index, DSL, "4.8.0")


def dsl_that_is_too_old(stage):
    with_dsl_that_is_too_old(stage.with_release_pinned("1.32.0"))


def package_that_holds_the_dsl_back(stage):
    with_dsl_that_is_too_old(stage)
    stage.with_installed(tiny_wheel(stage.index, "kernels", "1", [f"{DSL}==4.7.1"]))


def pin_that_clashes_with_the_project(stage):
    stage.with_release_pinned("1.32.0")
    stage.add_to_project_table("dependencies", [f"{DSL}==4.7.1"])


def change_the_named_line(stage, problem):
    line = problem.value(r"Or change (\S+) in ")
    path = stage.root / problem.value(r"Or change \S+ in (\S+)\.")
    replace(path, line, f"{DSL}==4.8.0")


def dsl_without_its_code(stage):
    stage.with_release_pinned().with_release_installed()
    code = f"{DSL}-libs-base"
    tiny_wheel(stage.index, code, "4.8.0")
    stage.with_installed(tiny_wheel(stage.index, DSL, "4.8.0", [f"{code}==4.8.0"]))


def dsl_with_overwritten_files(stage):
    stage.with_release_pinned().with_release_installed()
    for part in ("cu13", "base"):
        files = {"cutlass/library.py": part.encode()}
        name = f"{DSL}-libs-{part}"
        stage.with_installed(tiny_wheel(stage.index, name, "4.8.0", files=files))


def of_check(site, scene, says, follow=None):
    """Return a row for `check` with the installed copy."""
    return Mended(site, scene, says, follow or running(), CHECK)


def of_doctor(site, scene, says, follow=running_every_remedy):
    """Return a row for `doctor`, where one fault often shows as several problems."""
    return Mended(site, scene, says, follow, DOCTOR)


_AGAINST_PIN = "installed_copy.against_pin"
_BY_ITSELF = "installed_copy.by_itself"
_NONE = "no frontend is installed"
_CLASHES = "clashes with other requirements"

ROWS = [
    of_check(_AGAINST_PIN, nothing_installed, _NONE),
    of_check(_AGAINST_PIN, nothing_installed_in_another_environment, _NONE),
    of_check(_AGAINST_PIN, nothing_installed_for_a_project_elsewhere, _NONE),
    of_check(_AGAINST_PIN, nothing_installed_beside_an_empty_checkout, _NONE),
    of_check("installed_copy._compared", altered_private_build, "was altered"),
    of_check(
        "installed_copy._compared 2", editable_install_whose_source_is_gone, "is gone"
    ),
    of_check(
        "installed_copy._compared 3",
        editable_install_of_another_commit,
        "was built from commit",
    ),
    of_check("installed_copy._compared 4", another_release_installed, "not the pinned"),
    of_doctor(_BY_ITSELF, deleted_file, "was deleted"),
    of_doctor(_BY_ITSELF, deleted_file_and_no_pin, "was deleted"),
    of_doctor(_BY_ITSELF, deleted_file_beside_an_empty_checkout, "was deleted"),
    of_doctor(_BY_ITSELF, altered_private_build, "was altered"),
    of_doctor("duplicates._of_several", two_frontends, "several frontends"),
    of_doctor("duplicates._of_several", two_frontends_and_no_pin, "several frontends"),
    of_doctor("duplicates._of_several", two_backends, "several backends"),
    of_doctor("pins_in_force._of_framework", framework_with_no_frontend, _NONE),
    of_doctor(
        "pins_in_force._of_framework 2", framework_with_another_frontend, "pins 1.22.0"
    ),
    of_doctor(
        "pins_in_force._of_demands",
        package_that_requires_another_frontend,
        "1.22.0 is installed",
    ),
    of_doctor(
        "pins_in_force._of_demands",
        packages_that_require_different_frontends,
        "No frontend meets all",
        move_one_to_another_environment,
    ),
    of_doctor(
        "frontend_requirements._of_unmet", package_that_holds_the_dsl_back, _CLASHES
    ),
    of_check("frontend_requirements._of_unmet 2", dsl_that_is_too_old, "4.7.1 is"),
    of_check("frontend_requirements._of_dsl_files", dsl_without_its_code, "libs-base"),
    of_check(
        "frontend_requirements._of_dsl_files 2",
        dsl_with_overwritten_files,
        "has overwritten",
    ),
    Mended("requirement_clashes.findings", pin_that_clashes_with_the_project, _CLASHES),
    Mended(
        "requirement_clashes.findings",
        pin_that_clashes_with_the_project,
        _CLASHES,
        change_the_named_line,
    ),
]
