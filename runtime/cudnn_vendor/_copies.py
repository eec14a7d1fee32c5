"""Learn from its files what one installed `cudnn` package is."""

import hashlib
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from ._checkouts import PRIVATE
from ._errors import FrontendUnavailableError
from ._records import (
    PROVENANCE,
    Build,
    build_in,
    build_of_provenance,
    reading_record,
)
from ._versions import as_version, version_in_source

EDITABLE = "cudnn-vendor-editable.json"  # in the package, after `install --editable`
EDIT_RECORD = ".cudnn-frontend.json"  # in the folder where a patch is being edited

Origin: TypeAlias = Literal["imported", "private", "in-place", "environment"]


class EditableSource(NamedTuple):
    """The folder whose Python files an editable install runs."""

    folder: Path
    built_ns: int  # when the compiled module was built from that folder
    more_inputs: tuple[str, ...]  # files of the package that went into the module


class Copy(NamedTuple):
    """One `cudnn` package."""

    origin: Origin
    folder: Path | None  # A test's stub has none.
    build: Build
    provenance: dict[str, Any] | None = None  # kept whole, for `info()` to show
    editable: EditableSource | None = None
    overwritten: Path | None = None  # a file that shows its provenance to be outdated

    def __str__(self) -> str:
        if self.folder:
            return f"cuDNN frontend {self.build.version} at {self.folder}"
        return f"cuDNN frontend {self.build.version}"


def copy_in_files(origin: Origin, init_file: Path) -> Copy:
    """Describe a package that has not been imported."""
    version = version_in_source(init_file.read_text("utf-8-sig", "replace"))
    if version is None:
        raise _not_the_frontend(init_file)
    return _with_provenance(origin, init_file.parent, version)


def copy_of_module(cudnn: object) -> Copy:
    """Describe a module that has been imported, or a stub that stands in for it."""
    # An editable install has its source as `__file__`, and its own place beside that.
    file = vars(cudnn).get("__installed_file__") or vars(cudnn).get("__file__")
    version = str(getattr(cudnn, "__version__", ""))
    if not version[:1].isdigit():
        raise _not_the_frontend(file or getattr(cudnn, "__path__", cudnn))
    if not file:
        return Copy("imported", None, Build(version, release=True))
    folder = Path(file).parent
    origin: Origin = "private" if PRIVATE in folder.parts else "imported"
    return _with_provenance(origin, folder, version)


def build_of_editable(recorded: Build, source: Path, *, is_pinned: bool) -> Build:
    """Return what an editable install runs, given whether `source` is the pin's."""
    if (source / EDIT_RECORD).is_file():
        with reading_record(source / EDIT_RECORD) as fields:
            return build_in(fields)._replace(version=recorded.version)
    if is_pinned:
        # It runs that checkout as it is now, whatever it was built from.
        return Build(recorded.version, patches=recorded.patches)
    return recorded


def sha256_of(file: Path) -> str:
    """Return the hash of a file's content."""
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _not_the_frontend(what: object) -> FrontendUnavailableError:
    return FrontendUnavailableError(
        f"`import cudnn` gives {what}, which is not the cuDNN frontend",
        "Rename or remove it.",
    )


def _with_provenance(origin: Origin, folder: Path, version: str) -> Copy:
    """Describe a package. With no valid provenance, it is a published release."""
    published = Copy(origin, folder, Build(version, release=True))
    if not (folder / PROVENANCE).is_file():
        return published
    with reading_record(folder / PROVENANCE) as fields:
        build = build_of_provenance(fields)
        if as_version(build.version) != as_version(version):
            return published
        editable = _editable_source(folder, fields)
        if not editable and (file := _overwritten_file(folder, fields)):
            return published._replace(overwritten=file)
    return Copy(origin, folder, build._replace(version=version), fields, editable)


def _editable_source(folder: Path, provenance: dict[str, Any]) -> EditableSource | None:
    if not (folder / EDITABLE).is_file():
        return None
    # The record outlives the install if a wheel is copied over its `__init__.py`.
    if EDITABLE.encode() not in (folder / "__init__.py").read_bytes():
        return None
    inputs = tuple(file["name"] for file in provenance["module"].get("read", ()))
    with reading_record(folder / EDITABLE) as fields:
        return EditableSource(Path(fields["folder"]), fields["built_ns"], inputs)


def _overwritten_file(folder: Path, provenance: dict[str, Any]) -> Path | None:
    """Return a file that shows that another wheel has been copied over this build."""
    site = folder.parent
    if not (folder / "__init__.py").is_file():
        return None  # A frozen program keeps its Python files in an archive.
    if "own_files" not in provenance:
        # The only sign left is the other wheel's metadata. Ours has a "+" in its name.
        metadata = site.glob("nvidia_cudnn_frontend-*.dist-info")
        return next((path for path in metadata if "+" not in path.name), None)
    for file in provenance["own_files"]:
        path = Path(site, file["name"])
        found = sha256_of(path) if path.is_file() else None
        if found != file["sha256"]:
            return path
    return None
