"""Decide which of the package's files a wheel holds.

A repack must hold just what a full build would.
"""

import re

from .._formats.records import CompiledModule, FileHash
from .._formats.wheel_reader import Wheel
from .._pin import frontend_pyproject, trees
from .._pin.pins import ResolvedPin
from .._pin.trees import Tree
from .._system import disk

# The regular expression for each wildcard of a glob. The longest come first.
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_ANY_WILDCARD = "|".join(map(re.escape, _WILDCARDS))


def learn(module: CompiledModule, tree: Tree, wheel: Wheel) -> CompiledModule:
    """Add to a new module's record what its build did with the package's files."""
    built = trees.of_wheel(wheel)
    generated = [name for name in _differing(built, tree) if trees.in_package(name)]
    # The build made these from the tree's files of the same name.
    rewritten = [
        FileHash(name, tree.hashes[name]) for name in generated if name in tree
    ]
    data_names = None
    if not _globs_explain(built, tree):
        data_names = _digest_of_data_names(tree)
    return module._replace(
        generated=tuple(sorted(generated)),
        read=(*module.read, *rewritten),
        data_names=data_names,
    )


def can_reuse(module: CompiledModule, tree: Tree) -> bool:
    """Return whether a module with the tree's key is what compiling it would give."""
    if changed_since_read(module, tree):
        return False
    if _ships_by_globs(module):
        return True
    # The globs did not explain the build, so only a build can say if a new file ships.
    return module.data_names == _digest_of_data_names(tree)


def changed_since_read(module: CompiledModule, tree: Tree) -> list[str]:
    """Return the files that a module's build was seen to read, and that now differ."""
    hashes = tree.hashes
    return [file.name for file in module.read if hashes.get(file.name) != file.sha256]


def shipped(module: CompiledModule, tree: Tree, base: Tree) -> Tree:
    """Return the tree's files that go into the package, around a module from `base`."""
    package_data = _package_data_pattern(tree)

    def ships(name: str) -> bool:
        if not trees.in_package(name) or name in module.generated:
            return False
        if trees.is_python(name) or name in tree.added:
            return True
        matches_a_glob = bool(package_data.fullmatch(name))
        if module.origin == "published":
            return name in base or matches_a_glob
        if _ships_by_globs(module):
            return matches_a_glob
        return name in base

    return tree.only(ships)


def own_files(
    pin: ResolvedPin, module: CompiledModule, tree: Tree, base: Wheel
) -> list[str]:
    """Name the files by which the shim sees a published wheel copied over ours.

    The shim hashes each when it starts, so only those that must differ are listed.
    """
    old = trees.of_wheel(base)
    package = shipped(module, tree, old)
    patched: set[str] = set()
    for patch in pin.patches:
        patched.update(patch.files())
    changed = set(patched)
    if module.origin == "published":
        # This adds the checkout's edits, but not its new files, which may be many.
        # The published wheel cannot overwrite a file that it lacks.
        changed.update(name for name in _differing(package, old) if name in old)

    names = [
        name.removeprefix("python/")
        for name in sorted(changed)
        if trees.in_package(name) and name not in module.generated
    ]
    has_native_changes = not pin.files_match_release or not all(
        map(trees.in_package, patched)
    )
    if module.origin == "compiled" and has_native_changes:
        names += [
            name for name in base.hashes if name.startswith("cudnn/_compiled_module")
        ]
    return names


def _ships_by_globs(module: CompiledModule) -> bool:
    """Return whether the tree's globs named just the data that a module's build took.

    Only where they did not does its record have a digest of the data's names.
    """
    return module.data_names is None


def _differing(files: Tree, other: Tree) -> list[str]:
    """Return the files that `other` lacks, or holds with other bytes."""
    return [name for name in files if files.hashes[name] != other.hashes.get(name)]


def _globs_explain(built: Tree, tree: Tree) -> bool:
    """Return whether a build shipped just the data that the tree's globs name."""
    package_data = _package_data_pattern(tree)
    data = _data_names(tree)
    named = {name for name in data if package_data.fullmatch(name)}
    in_wheel = {name for name in data if name in built}
    return named == in_wheel and "MANIFEST.in" not in tree


def _data_names(tree: Tree) -> list[str]:
    """Return the package's data files, except those that patches added."""
    return sorted(
        name for name in tree if trees.is_data(name) and name not in tree.added
    )


def _digest_of_data_names(tree: Tree) -> str:
    return disk.digest_of(_data_names(tree))


def _package_data_pattern(tree: Tree) -> re.Pattern[str]:
    """Return a pattern for the files that the tree's `package-data` globs name."""
    patterns = []
    for package, globs in frontend_pyproject.read(tree).package_data.items():
        is_every_package = package in ("*", "")
        folder = "**" if is_every_package else package.replace(".", "/")
        patterns += [_pattern_of_glob(f"python/{folder}/{glob}") for glob in globs]
    return re.compile("|".join(patterns))


def _pattern_of_glob(glob: str) -> str:
    """Translate a glob. Unlike `fnmatch`, this keeps a `*` within one folder."""
    parts = re.split(f"({_ANY_WILDCARD})", glob)
    return "".join(_WILDCARDS.get(part, re.escape(part)) for part in parts)
