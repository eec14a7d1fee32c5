"""Find the files that a build can read to make the compiled module.

Those are the files outside the package, except documents. A document or a file of the
package is among them only if one of the others names it. Files are matched by the last
part of their path, so a new header that hides another is found too.
"""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from .._pin import frontend_pyproject, trees
from .._pin.trees import Tree

_HEADER_ENDINGS = (".h", ".hpp")
_CMAKE_ENDINGS = ("CMakeLists.txt", ".cmake")
_SCRIPT_ENDINGS = (*_CMAKE_ENDINGS, ".py", ".sh", ".in", "Makefile")
# These name the package's files only to ship them, which a repack does too.
_PACKAGING_FILES = ("pyproject.toml", "setup.cfg", "MANIFEST.in")

_WORD = re.compile(r"[\w./*+-]+")
_COMMENT_LINE = re.compile(r"^[ \t]*# .*", re.MULTILINE)
_DIRECTIVE = re.compile(r"#.*")


def of(tree: Tree) -> Tree:
    """Return the part of a tree that can shape its module."""
    found = {name for name in tree if is_always_read(name)}
    readers = set(found)
    while readers:
        readers = _named_by(readers, tree) - found
        found |= readers
    return tree.only(found.__contains__)


def is_always_read(name: str) -> bool:
    """Return whether this is taken to shape the module, though nothing names it."""
    return not trees.in_package(name) and not trees.is_document(name)


def _named_by(readers: set[str], tree: Tree) -> set[str]:
    """Return the documents and the files of the package that some files name."""
    in_packaging: set[str] = set()
    in_scripts: set[str] = set()
    in_directives: set[str] = set()
    for name in readers:
        if name in _PACKAGING_FILES:
            in_packaging |= _words_of_script(name, tree)
        elif name.endswith(_SCRIPT_ENDINGS):
            in_scripts |= _words_of_script(name, tree)
        else:
            in_directives |= _words_of_directives(name, tree)

    others = {name for name in tree if not is_always_read(name)}
    outside_package = {name for name in others if not trees.in_package(name)}
    not_python = {name for name in others if not trees.is_python(name)}
    included = _called(others, in_directives)
    if any(map(trees.in_package, included)):
        # The compiler searches the package, where a header may hide the system's.
        included |= {name for name in others if name.endswith(_HEADER_ENDINGS)}
    return (
        included
        | _matching(not_python, in_scripts)
        | _matching(outside_package, in_packaging)
    )


def _words_of_script(name: str, tree: Tree) -> set[str]:
    text = tree[name].decode("utf-8", "replace")
    if name == "pyproject.toml":
        # The readme only feeds the metadata, which a repack writes.
        readme = frontend_pyproject.read(tree).readme
        text = text.replace(readme or "", "", 1)
    words = set(_WORD.findall(_COMMENT_LINE.sub("", text)))
    if name.endswith(_CMAKE_ENDINGS):
        return words
    # Elsewhere, a star alone is an operator, or ships the files of some other folder.
    return {word for word in words if word.strip("*/")}


def _words_of_directives(name: str, tree: Tree) -> set[str]:
    text = tree[name].decode("utf-8", "replace")
    if ".incbin" in text:  # With this, the assembler reads a file that any line names.
        return set(_WORD.findall(text))
    directives = _DIRECTIVE.findall(text.replace("\\\n", ""))
    return set(_WORD.findall("\n".join(directives)))


def _called(names: set[str], words: set[str]) -> set[str]:
    """Return the files whose last part is that of one of the words."""
    last_parts = {word.rpartition("/")[2] for word in words}
    return {name for name in names if name.rpartition("/")[2] in last_parts}


def _matching(names: set[str], words: set[str]) -> set[str]:
    """Return the files that a script may mean, since it can put a name together."""
    globs = [f"*{word}" for word in words if "*" in word or word.startswith(".")]
    matching = _called(names, words)
    for name in names:
        stem = PurePosixPath(name).stem
        is_named_by_stem = trees.is_document(name) and stem in words
        if is_named_by_stem or any(fnmatchcase(name, glob) for glob in globs):
            matching.add(name)
    return matching
