"""Work out what the user should do about a backend that fails."""

import shlex

from cudnn_vendor._errors import Failure

from .._installers.interface import Installer
from . import libraries
from .findings import Finding, problem
from .libraries import Library
from .probe import BackendFault, LibrarySurvey

DEFAULT_CUDA = 13  # the major version to suggest, where nothing points to one


def of_fault(
    fault: BackendFault,
    cudnn: Library | None,
    survey: LibrarySurvey,
    installer: Installer,
) -> Finding:
    """Return a fault as a problem. The shim has a remedy too, from less knowledge."""
    if fault.kind in (Failure.DEFECT, Failure.ZLIB):
        return problem("backend", fault.cause, fault.remedy)
    if fault.kind is Failure.CUBLAS and cudnn and survey.cuda_major:
        return _of_missing_cublas(fault, cudnn, survey.cuda_major, survey, installer)
    cuda_major = max(survey.cublas, default=DEFAULT_CUDA)
    return problem("backend", fault.cause, _reinstall(cudnn, cuda_major, installer))


def separate(cudnns: list[Library], installer: Installer) -> str:
    """Say how to keep just one of several cuDNNs.

    If a variable brought in a later one, the one that was loaded first is kept.
    """
    for cudnn in reversed(cudnns):
        if cudnn.variable:
            command = _command_to_hide(cudnn, cudnn.variable)
            return f"Take {cudnn.path.parent} out of {cudnn.variable}: run `{command}`."
    reinstall = _reinstall(cudnns[0], DEFAULT_CUDA, installer)
    return f"Keep one cuDNN, and remove the other. {reinstall}"


def install(component: str, cuda_major: int, installer: Installer) -> str:
    """Say how to install one of NVIDIA's wheels, such as that of "cuda-runtime"."""
    return f"Run `{installer.advice_to_add(_requirement(component, cuda_major))}`."


def _of_missing_cublas(
    fault: BackendFault,
    cudnn: Library,
    cuda_major: int,
    survey: LibrarySurvey,
    installer: Installer,
) -> Finding:
    cause = f"{fault.cause}. The cuDNN {cudnn.place()} is built for CUDA {cuda_major}"
    installed = installer.python.versions()

    if cuda_major in survey.cublas:
        folder = survey.cublas[cuda_major].parent
        export = f"export LD_LIBRARY_PATH={shlex.quote(str(folder))}:$LD_LIBRARY_PATH"
        text = f"{cause}, and does not look in {folder}"
        return problem("backend", text, f"Run `{export}`.")

    if survey.cublas and cudnn.package and cudnn.package.name in installed:
        other_major = max(survey.cublas)
        remove = installer.typed("uninstall", cudnn.package.name)
        add = installer.advice(_requirement("cudnn", other_major))
        text = f"{cause}, and cuBLAS is for CUDA {other_major}"
        return problem("backend", text, f"Run `{remove} && {add}`.")

    requirement = _requirement("cublas", cuda_major)
    name = requirement.partition("==")[0]
    if name in installed:
        command = installer.advice(requirement, again=True)
    else:
        command = installer.advice_to_add(requirement)
    if cudnn.package:
        return problem("backend", cause, f"Run `{command}`.")
    # A cuDNN that is from no wheel may not look where that one is installed.
    return problem("backend", cause, f"Run `{command}`, and then `doctor` again.")


def _reinstall(cudnn: Library | None, cuda_major: int, installer: Installer) -> str:
    wheels = installer.python.backends()
    sites = {wheel.metadata.parent.resolve() for wheel in wheels}
    if cudnn and sites.isdisjoint(cudnn.path.parents):
        return f"Restore the cuDNN in {cudnn.path.parent}, or remove it."
    if wheels:
        requirement = f"{wheels[0].name}=={wheels[0].version}"
        return f"Run `{installer.advice(requirement, again=True)}`."
    return install("cudnn", cuda_major, installer)


def _command_to_hide(library: Library, variable: str) -> str:
    other_entries = libraries.entries_without(variable, library.path)
    if not other_entries:
        return f"unset {variable}"
    return f"export {variable}={shlex.quote(':'.join(other_entries))}"


def _requirement(component: str, cuda_major: int) -> str:
    # NVIDIA dropped the suffix from the names with CUDA 13, except from cuDNN's.
    if cuda_major < 13 or component == "cudnn":
        return f"nvidia-{component}-cu{cuda_major}"
    return f"nvidia-{component}=={cuda_major}.*"
