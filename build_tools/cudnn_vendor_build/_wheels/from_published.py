"""Get the pin's wheel with NVIDIA's compiled module: as published, or repacked."""

from .._compiling import module_source
from .._formats.records import CompiledModule
from .._formats.wheel_reader import Wheel
from .._pin import content, published, trees
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._system import report
from .._system.errors import ToolchainError
from . import stored_wheels
from .wheel_request import WheelRequest


def get(request: WheelRequest, *, local: bool) -> Wheel:
    """Return the wheel, or raise ToolchainError if the published one cannot serve.

    With `local`, even an unpatched release is repacked, for its local version.
    """
    context = request.context
    pin = request.pin
    wheel = published.get(context, pin.version, pin.lock)

    generated: set[str] = set()
    if pin.has_source:
        source = content.pristine(context, pin)
        shipped = trees.of_wheel(wheel)
        _check_same_source(pin, source, shipped)
        _check_changes_are_not_compiled(request, source)
        generated = _generated_files(pin, source, shipped)
    if request.remote and context.settings.push:
        report.warn(
            "nothing is pushed: the remote cache holds only modules that we compile"
        )

    if pin.files_match_release and not pin.patches and not local:
        return wheel
    return _repacked(request, wheel, generated)


def around_module_of(request: WheelRequest, release: Tree) -> Wheel:
    """Return a commit's wheel, whose build reads the same files as a release's did.

    Raise ToolchainError unless the published wheel was made from those.
    """
    wheel = published.get(request.context, request.pin.version)
    shipped = trees.of_wheel(wheel)
    if name := trees.first_conflict(release, shipped):
        raise ToolchainError(f"its {name} is not the tag's")
    package = {name for name in shipped if trees.in_package(name)}
    return _repacked(request, wheel, generated=package - set(release))


def _check_changes_are_not_compiled(request: WheelRequest, source: Tree) -> None:
    """Refuse a patch or an edit to a data file or a document that the build reads."""
    pin = request.pin
    changed = set(pin.edits or ())
    for patch in pin.patches:
        changed.update(patch.files())
    if all(map(trees.is_python, changed)):
        return
    patched = content.patched(request.context, pin)
    read = {*module_source.of(source), *module_source.of(patched)}
    for name in sorted(changed & read):
        if not module_source.is_always_read(name):
            raise ToolchainError(f"its module is compiled from {name}, which differs")


def _check_same_source(pin: ResolvedPin, source: Tree, shipped: Tree) -> None:
    """Refuse a published wheel whose files are not those of the pinned source."""
    if not pin.files_match_release:
        # The package may differ, since the repack replaces it.
        shipped = shipped.only(lambda name: not trees.in_package(name))
    if name := trees.first_conflict(source, shipped):
        raise ToolchainError(f"its {name} is not the pinned source's")


def _generated_files(pin: ResolvedPin, source: Tree, shipped: Tree) -> set[str]:
    """Return the package's files that NVIDIA's build made, as far as can be known."""
    if not pin.files_match_release and not pin.commit_matches_release:
        return set()
    package = {name for name in shipped if trees.in_package(name)}
    # A file that the user deleted is missing from the source too.
    return package - set(source) - set(pin.edits or ())


def _repacked(request: WheelRequest, wheel: Wheel, generated: set[str]) -> Wheel:
    cache = request.context.cache
    entry = stored_wheels.published_entry(request)
    with cache.mutex(f"wheels-{entry}"):
        if cached := stored_wheels.get(cache, entry):
            return cached
        tree = content.patched(request.context, request.pin)
        module = CompiledModule(
            origin="published",
            wheel=wheel.path.name,
            sha256=published.digest(cache, wheel.path),
            generated=tuple(sorted(generated - set(tree))),
        )
        return stored_wheels.put_reused(request, wheel, tree, module)
