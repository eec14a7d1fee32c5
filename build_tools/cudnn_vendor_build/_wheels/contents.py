"""Which of the package's files a wheel holds, so that a repack holds what a full build would."""

import re
from collections.abc import Callable

from .._formats.records import FileHash, Module
from .._formats.wheel_reader import Wheel
from .._pin import frontend_pyproject, trees
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._system import disk

_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _is_package_data(tree: Tree) -> Callable[[str], object]:
    """A test for the files that the tree's `package-data` globs name."""
    patterns = []
    for package, globs in frontend_pyproject.read(tree).package_data.items():
        folder = "**" if package in ("*", "") else package.replace(".", "/")
        for parts in (
            re.split(r"(\*\*/?|[*?])", f"python/{folder}/{glob}") for glob in globs
        ):
            patterns.append(
                "".join(_GLOB.get(part) or re.escape(part) for part in parts)
            )
    return re.compile("|".join(patterns)).fullmatch


def _data(tree: Tree) -> list[str]:
    return sorted(
        name for name in tree if trees.is_data(name) and name not in tree.added
    )


def learn(module: Module, tree: Tree, wheel: Wheel) -> Module:
    """Add to a new module's record what its build did with the package's files."""
    built, named = trees.of_wheel(wheel), _is_package_data(tree)
    generated = [
        n
        for n in built
        if trees.in_package(n) and built.hashes[n] != tree.hashes.get(n)
    ]
    rewritten = [
        FileHash(name, tree.hashes[name]) for name in generated if name in tree
    ]
    by_globs = all(bool(named(name)) == (name in built) for name in _data(tree))
    explained = by_globs and "MANIFEST.in" not in tree
    return module._replace(
        generated=tuple(sorted(generated)),
        read=(*module.read, *rewritten),
        data_names=None if explained else disk.digest_of(_data(tree)),
    )


def can_reuse(module: Module, tree: Tree) -> bool:
    """Whether a module with the tree's key is what compiling the tree would give."""
    if any(tree.hashes.get(file.name) != file.sha256 for file in module.read):
        return False
    # Where the globs do not explain the build, only a build can say whether a new file ships.
    return module.data_names in (None, disk.digest_of(_data(tree)))


def shipped(module: Module, tree: Tree, base: Tree) -> Tree:
    """The tree's files that go into the package, around a module that came in `base`."""
    named = _is_package_data(tree)

    def ships(name: str) -> bool:
        if not trees.in_package(name) or name in module.generated:
            return False
        if trees.is_python(name) or name in tree.added:
            return True
        if module.origin == "published":
            return name in base or bool(named(name))
        return name in base if module.data_names else bool(named(name))

    return tree.only(ships)


def own_files(pin: ResolvedPin, module: Module, tree: Tree, base: Wheel) -> list[str]:
    """Name the files by which the shim sees that a published wheel was copied over ours.

    The shim hashes each when it starts, so only those that must differ are listed.
    """
    old = trees.of_wheel(base)
    package = shipped(module, tree, old)
    patched = {name for patch in pin.patches for name in patch.files()}
    changed = set(patched)
    if module.origin == "published":
        # This finds the checkout's edits as well.
        changed |= {
            name for name in package if package.hashes[name] != old.hashes.get(name)
        }

    names = [
        name.removeprefix("python/")
        for name in sorted(changed)
        if trees.in_package(name) and name not in module.generated
    ]
    has_native_changes = not pin.is_release or not all(map(trees.in_package, patched))
    if module.origin == "compiled" and has_native_changes:
        names += [
            name for name in base.hashes if name.startswith("cudnn/_compiled_module")
        ]
    return names
