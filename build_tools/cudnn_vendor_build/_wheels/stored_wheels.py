"""Keep the wheels that we make in the local cache, and find them there.

An entry's name says where its module came from, and ends in the request's stamp:

    published-STAMP
    MODULEKEY-cudnnVERSION-cudaMAJOR-STAMP
"""

from collections.abc import Mapping
from pathlib import Path

from cudnn_vendor._files import UnreadableError

from .._cache.cache import Cache, Checksums
from .._compiling import choose_headers
from .._formats import records
from .._formats.records import CompiledModule, FileHash, Provenance
from .._formats.wheel_reader import Wheel
from .._pin.trees import Tree
from .._system import report
from . import contents, repack
from .wheel_request import STAMP_LENGTH, WheelRequest

# This lies beside a wheel, so that a later build can say which file has changed.
_SOURCE = "source.json"


def short_key(module_key: str | None) -> str:
    """Return as much of a module's key as goes into a name."""
    return str(module_key)[:24]


def module_name(module_key: str | None, cudnn: str | None, cuda: str | None) -> str:
    """Return the name of a module that was compiled with these versions of headers."""
    return f"{short_key(module_key)}-cudnn{cudnn}-cuda{choose_headers.major_of(cuda)}"


def published_entry(request: WheelRequest) -> str:
    """Return the entry of the requested wheel around the published module."""
    return f"published-{request.stamp}"


def compiled_entries(request: WheelRequest) -> list[str]:
    """Return the entries of the requested wheel, one for each set of headers."""
    return request.context.cache.names("wheels", f"*-cudnn*-{request.stamp}")


def sibling_entries(request: WheelRequest, module_keys: list[str]) -> list[str]:
    """Return the entries of other wheels whose module has one of these keys."""
    entries = []
    for key in module_keys:
        entries += request.context.cache.names("wheels", f"{short_key(key)}-*")
    return [entry for entry in entries if not entry.endswith(request.stamp)]


def one_for_each_module(cache: Cache) -> list[Path]:
    """Return the path of one wheel for each compiled module, with no check of it."""
    by_module = {}
    for path in cache.chosen.glob("wheels/*-cudnn*/*.whl"):
        without_stamp = path.parent.name[:-STAMP_LENGTH]
        by_module[without_stamp] = path
    return list(by_module.values())


def get(cache: Cache, entry: str) -> Wheel | None:
    """Return an entry's wheel, if it is there and undamaged."""
    folder = cache.get("wheels", entry)
    return _wheel_in(folder) if folder else None


def source_hashes(wheel: Path) -> dict[str, str]:
    """Return the files that a stored wheel's module came from, if they are known."""
    try:
        source = records.read(Checksums, wheel.with_name(_SOURCE))
    except (UnreadableError, OSError):
        return {}
    return {file.name: file.sha256 for file in source.files}


def put(
    request: WheelRequest, base: Wheel, tree: Tree, module: CompiledModule, source: Tree
) -> Wheel:
    """Store the requested wheel: the module in `base`, with the tree's package.

    `source` is the part of the tree that the module's build can read.
    """
    return _put(request, base, tree, module, source.hashes)


def put_reused(
    request: WheelRequest, base: Wheel, tree: Tree, module: CompiledModule
) -> Wheel:
    """Do as `put` does, and tell the user that the module was not compiled now."""
    with report.step(f"Repacking the {module.origin} module with the pinned package"):
        return _put(request, base, tree, module, source_hashes(base.path))


def _put(
    request: WheelRequest,
    base: Wheel,
    tree: Tree,
    module: CompiledModule,
    source: Mapping[str, str],
) -> Wheel:
    pin = request.pin
    provenance = _provenance(request, module)
    own_files = contents.own_files(pin, module, tree, base)
    listing = Checksums(tuple(FileHash(name, source[name]) for name in sorted(source)))

    def fill(folder: Path) -> None:
        repack.write(folder, base, tree, pin.local_version, provenance, own_files)
        (folder / _SOURCE).write_bytes(records.to_bytes(listing))

    return _wheel_in(request.context.cache.put("wheels", _entry(request, module), fill))


def _entry(request: WheelRequest, module: CompiledModule) -> str:
    if module.origin != "compiled":
        return published_entry(request)
    return f"{module_name(module.key, module.cudnn, module.cuda)}-{request.stamp}"


def _provenance(request: WheelRequest, module: CompiledModule) -> Provenance:
    pin = request.pin
    provenance = Provenance(
        version=pin.version,
        commit=pin.commit,
        source=pin.digest,
        patches=pin.patch_records,
        edited=pin.edited,
        key=request.key,
        module=module,
        release=pin.files_match_release,
    )
    if module.origin == "compiled" and pin.lock:
        return provenance._replace(
            release_commit=pin.lock.release_commit,
            release_source=pin.lock.release_source,
        )
    return provenance


def _wheel_in(folder: Path) -> Wheel:
    return Wheel(next(folder.glob("*.whl")))
