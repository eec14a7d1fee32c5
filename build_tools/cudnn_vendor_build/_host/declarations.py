"""Find where a project names the frontend, and keep those places in step with the pin.

The files are searched as text: one rule then serves them all, and an edit keeps their layout.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from cudnn_vendor import _core, _files

from .._settings import Settings
from .._system import versions
from . import runtime_requirements
from .plans import Files

# Files that declare the framework's own dependencies, and so get `accept`'s range.
_PACKAGING = ("*/pyproject.toml", "*/setup.py", "*/setup.cfg", "*/build_tools/*.py")
CMAKE = ("*/CMakeLists.txt", "*.cmake")
_OTHERS = (
    *("*requirements*.txt", "*requirements*.in", "*constraints*.txt", "*overrides*.txt"),
    *(
        "*/environment*.yml",
        "*/environment*.yaml",
        "*/Pipfile",
        "*/uv.toml",
        "*/pixi.toml",
        "*/tox.ini",
    ),
    *("*Dockerfile*", "*Containerfile*", "*.dockerfile", "/.github/*.yml", "/.github/*.yaml"),
)
_SKIPPED = {
    "3rdparty",
    "third_party",
    "build",
    "dist",
    "node_modules",
    "site-packages",
    "__pycache__",
}
_OTHER_PROJECTS = {
    ".git",
    "pyvenv.cfg",
    "conda-meta",
    "CMakeCache.txt",
    "manifest.json",
    _core.LOCK,
}
_DEPTH = 5

_NAME = r"(?<![\w/.-])nvidia[-_.]cudnn[-_.]frontend(?![\w-])"
_CLAUSE = r"(?:===?|[<>]=?|[!~]=)[ \t]*v?\d[\w.*+!-]*"
_REQUIREMENT = (
    rf"{_NAME}[ \t]*(?:\[[^\]\n]*\])?[ \t]*\(?[ \t]*(?P<it>{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*)"
)
_BARE = rf"""(?:^[ \t]*|["']){_NAME}(?:\[[^\]\n]*\])?(?P<it>)[ \t]*(?:;|\r?$|["'](?![ \t]*=))"""
_CONDA = rf"{_NAME}=(?P<it>\d[\d.*]*)"
_TABLE = (  # as Poetry, Pipenv and pixi write it
    rf"""^[ \t"']*{_NAME}["']?[ \t]*=[ \t]*"""
    r"""(?:\{[^}\n]*\bversion[ \t]*=[ \t]*)?["'](?P<it>[^"'\n]+)["']"""
)
_WHEEL = r"nvidia_cudnn_frontend-(?P<it>\d[\w.+%]*)-(?:cp|py)"
_ARCHIVE = r"cudnn[-_]frontend(?:\.git)?(?:@|/archive/(?:refs/\w+/)?|/tarball/)(?P<it>[\w.-]+)"
_GIT_TAG = (
    r"""cudnn[-_]frontend(?:\.git)?["']?[\s,]+"""
    r"""(?:GIT_TAG\s+|(?:tag|rev|branch)\s*=\s*)["']?(?P<it>[\w.-]+)"""
)
_OURS = (
    r"""(?:^|(?<!\.)["'])cudnn[-_]vendor(?:\[[^\]\n]*\])?[ \t]*"""
    r"""(?:(?:[<>;]|[=!~]=)[^\n]*)?(?:["'][ \t]*(?:[,\]]|$)|$)"""
)


class Declaration(NamedTuple):
    path: Path
    line: int
    entry: str  # the line's text
    kind: Literal["specifier", "reference"]
    value: str  # a specifier; or a tag, a branch or a commit
    run_time: bool = False  # whether the framework's users get it


def files(
    settings: Settings, patterns: tuple[str, ...] = _PACKAGING + CMAKE + _OTHERS
) -> Iterator[Path]:
    """The project's files that match, leaving out other projects and environments inside it."""
    for folder, inner, names in os.walk(settings.root):
        relative = folder.removeprefix(str(settings.root))
        if Path(folder) == settings.source or (
            relative and not _OTHER_PROJECTS.isdisjoint(names + inner)
        ):
            inner.clear()
            continue
        wanted = (
            name for name in inner if name not in _SKIPPED and (name[0] != "." or name == ".github")
        )
        inner[:] = sorted(wanted) if relative.count("/") < _DEPTH else []
        for name in sorted(names):
            if _is_one_of(f"{relative}/{name}", patterns) and _is_small_file(Path(folder, name)):
                yield Path(folder, name)


def _is_one_of(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _is_small_file(path: Path) -> bool:
    return path.is_file() and path.stat().st_size <= _files.TEXT_LIMIT


def search(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """The matches that are not in a comment."""
    for match in re.finditer(pattern, text, re.IGNORECASE | re.MULTILINE):
        before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        if not re.search(r"(^|\s)#", before):
            yield match


def line_of(match: re.Match[str]) -> tuple[int, str]:
    """The number and the text of the line where a match ends."""
    number = match.string.count("\n", 0, match.end() - 1)
    return number + 1, match.string.split("\n")[number].strip()


def find(settings: Settings) -> Iterator[Declaration]:
    """Each place that says which version of the frontend the project wants."""
    for path in files(settings):
        text = _files.read_text(path)
        for pattern in (_REQUIREMENT, _BARE, _CONDA, _TABLE, _WHEEL, _ARCHIVE, _GIT_TAG):
            for match in search(pattern, text):
                specifier = _as_specifier(pattern, match["it"])
                if pattern == _BARE and not _is_dependency(path, match):
                    continue
                if specifier is not None:
                    yield Declaration(
                        path,
                        *line_of(match),
                        "specifier",
                        specifier,
                        pattern in (_REQUIREMENT, _BARE, _TABLE) and _is_dependency(path, match),
                    )
                elif pattern in (_ARCHIVE, _GIT_TAG):
                    yield Declaration(
                        path, *line_of(match), "reference", _without_suffix(match["it"])
                    )


def _without_suffix(name: str) -> str:
    return name.removesuffix(".tar.gz").removesuffix(".zip")


def _as_specifier(pattern: str, text: str) -> str | None:
    if pattern == _CONDA:
        text = f"=={text.rstrip('.*')}.*"
    elif pattern == _TABLE and text[0] in "^~" and text[1:2] != "=":  # Poetry's own operators
        kept = text[1:].split(".")[: 1 if text[0] == "^" else 2]
        text = f">={text[1:]},=={'.'.join(kept)}.*"
    elif pattern in (_ARCHIVE, _GIT_TAG):
        name = _without_suffix(text)
        text = f"=={name}" if "." in name and versions.is_valid(name) else "?"
    elif text[:1].isdigit():
        text = "==" + text.replace("%2B", "+").replace("%2b", "+")
    try:
        return str(SpecifierSet(text))
    except InvalidSpecifier:
        return None


def bare_names_of_ours(settings: Settings) -> Iterator[tuple[Path, int]]:
    """Where the project requires cudnn-vendor by name alone."""
    for path in files(settings, ("*/pyproject.toml", "*/setup.py", *_OTHERS[:2])):
        yield from ((path, line_of(match)[0]) for match in search(_OURS, _files.read_text(path)))


class Wanted(NamedTuple):
    """What a pin asks for."""

    version: str  # with the local part, if only our build will do
    accept: str | None


def rewritten(settings: Settings, old: Wanted, new: Wanted, planned: Files) -> Files:
    """The files that stated the old pin's requirement, changed to state the new one's."""
    changed: Files = {}
    for path in files(settings) if old != new else ():
        # Latin-1 maps bytes to characters one to one, so all other bytes stay as they are.
        text = before = (planned.get(path) or path.read_bytes()).decode("latin-1")
        matches = [*search(_REQUIREMENT, text), *search(_TABLE, text)]
        for match in (
            sorted(matches, key=re.Match.start, reverse=True) if "--hash=" not in text else ()
        ):
            if specifier := _successor(match, old, new, _is_dependency(path, match)):
                text = text[: match.start("it")] + specifier + text[match.end("it") :]
        if text != before:
            changed[path] = text.encode("latin-1")
    return changed


def _is_dependency(path: Path, match: re.Match[str]) -> bool:
    return runtime_requirements.holds(path, match.string, *match.span("it"))


def _successor(match: re.Match[str], old: Wanted, new: Wanted, takes_range: bool) -> str | None:
    text = match["it"]
    if (given := _as_specifier(match.re.pattern, text)) is None:
        return None
    if old.accept and SpecifierSet(given) == SpecifierSet(old.accept):
        return None if new.accept == old.accept else new.accept or f"=={new.version}"
    for before, after in (
        (old.version, new.version),
        map(versions.public, (old.version, new.version)),
    ):
        if SpecifierSet(given) == SpecifierSet(f"=={before}"):
            if takes_range and new.accept and not old.accept:
                return new.accept
            return re.sub(r"v?\d.*", after, text)
    return None


def names_frontend(line: str) -> bool:
    """Whether a requirement is for the frontend."""
    return bool(re.match(rf"\s*{_NAME}", line, re.IGNORECASE))
