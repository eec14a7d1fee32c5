"""Find where a project names the frontend, and keep those places in step with the pin.

The files are searched as text: one rule then serves them all, and an edit keeps their layout.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from .._settings import Settings
from .._system import report, versions
from .._system.errors import COMMAND
from . import project_files, runtime_requirements
from .plans import Files
from .pyproject import Pyproject

CMAKE = r"(.*/)?CMakeLists\.txt|.*\.cmake"
# Files in which a requirement or a URL is surely acted on. Anywhere else it may be prose or a test.
_ACTIVE = (
    rf"{CMAKE}|.*\.(sh|bzl|dockerfile)|\.(github|ci)/.*\.ya?ml|\.gitlab-ci\.yml"
    r"|.*(requirements|constraints|overrides).*\.(txt|in)|(.*/)?(build_tools/.*\.py"
    r"|setup\.(py|cfg)|(pyproject|uv|pixi)\.toml|environment[^/]*\.ya?ml|Pipfile|tox\.ini"
    r"|[^/]*(Docker|Container)file[^/]*(?<!\.md)(?<!\.rst))"
)
_REQUIRING = r"(.*/)?(pyproject\.toml|setup\.py)|.*requirements.*\.(txt|in)"

_NAME = r"(?<![\w/.-])nvidia[-_.]cudnn[-_.]frontend(?![\w-])"
_CLAUSE = r"(?:===?|[<>]=?|[!~]=)[ \t]*v?\d[\w.*+!-]*"
_REQUIREMENT = (
    rf"{_NAME}[ \t]*(?:\[[^\]\n]*\])?[ \t]*\(?[ \t]*"
    rf"(?P<it>{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*)"
)
_BARE = rf"""(?:^[ \t]*|["']){_NAME}(?:\[[^\]\n]*\])?(?P<it>)[ \t]*(?:;|\r?$|["'](?![ \t]*=))"""
_CONDA = rf"{_NAME}=(?P<it>\d[\d.*]*)"
_TABLE = (  # as Poetry, Pipenv and pixi write it
    rf"""(?:^[ \t"']*{_NAME}["']?[ \t]*=[ \t]*(?:\{{[^}}\n]*\bversion[ \t]*=[ \t]*)?"""
    r"""|^\[[\w.-]*\.nvidia-cudnn-frontend\][^\[]*?^version[ \t]*=[ \t]*)["'](?P<it>[^"'\n]+)["']"""
)
_WHEEL = r"nvidia_cudnn_frontend-(?P<it>\d[\w.+%]*)-(?:cp|py)"
_ARCHIVE = (
    r"cudnn[-_]frontend(?:\.git)?(?:@|/archive/(?:refs/\w+/)?|/tarball/)(?P<it>[\w.-]+)"
)
_GIT_TAG = (
    r"""cudnn[-_]frontend(?:\.git)?["']?[\s,]+"""
    r"""(?:GIT_TAG\s+|(?:tag|rev|branch)\s*=\s*)["']?(?P<it>[\w.-]+)"""
)
_ANY_NAME = r"cudnn[-_ ]frontend(?:_(?:version|tag|ref|branch))?(?![\w-]|\()"
_ANY_VERSION = r"(?<![\w.>])(?<!>=)(?<!>= )v?([01]\.\d+\.\d+)(?![.\d])"
_OURS = (
    r"""(?:^|(?<!\.)["'])cudnn[-_]vendor(?:\[[^\]\n]*\])?[ \t]*"""
    r"""(?:(?:[<>;]|[=!~]=)[^\n]*)?(?:["'][ \t]*(?:[,\]]|$)|$)"""
)


class Declaration(NamedTuple):
    path: Path  # from the project's root
    line: int
    entry: str  # the line's text
    kind: Literal["specifier", "reference", "mention"]  # a mention may install nothing
    value: str  # a specifier; or a tag, a branch or a commit
    run_time: bool = False  # whether the framework's users get it

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}: {self.entry}"


def search(pattern: str, text: str) -> Iterator[re.Match[str]]:
    """The matches that are not in a comment, of the usual kind or CMake's long one."""
    long = [each.span() for each in re.finditer(r"(?s)#\[(=*)\[.*?(?:\]\1\]|\Z)", text)]
    for match in re.finditer(pattern, text, re.IGNORECASE | re.MULTILINE):
        before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
        if not re.search(r"(^|\s)#", before) and not any(
            a < match.start() < b for a, b in long
        ):
            yield match


def line_of(match: re.Match[str]) -> tuple[int, str]:
    """The number and the text of the line where a match ends."""
    number = match.string.count("\n", 0, match.end() - 1)
    return number + 1, match.string.split("\n")[number].strip()


def files(settings: Settings, pattern: str = _ACTIVE) -> Iterator[tuple[Path, str]]:
    """The files whose path in the project matches, each with its text."""
    for path, text in project_files.mentioning_cudnn(settings):
        if re.fullmatch(pattern, str(path.relative_to(settings.root))):
            yield path, text


def find(settings: Settings) -> Iterator[Declaration]:
    """Each place that says which version of the frontend the project wants."""
    pythons = Pyproject(settings.root / "pyproject.toml").get(
        "project", "requires-python"
    )
    for path, text in project_files.mentioning_cudnn(settings):
        name = path.relative_to(settings.root)
        sure = (
            list(_declared(path, name, text))
            if re.fullmatch(_ACTIVE, str(name))
            else []
        )
        yield from (each for each in sure if _can_apply(each.entry, str(pythons or "")))
        for match in search(_ANY_NAME, text):
            number, line = line_of(match)
            if (named := re.search(_ANY_VERSION, line)) and all(
                it.line != number for it in sure
            ):
                yield Declaration(name, number, line[:200], "mention", named[1])


def _declared(path: Path, name: Path, text: str) -> Iterator[Declaration]:
    for pattern in (_REQUIREMENT, _BARE, _CONDA, _TABLE, _WHEEL, _ARCHIVE, _GIT_TAG):
        for match in search(pattern, text):
            run_time = pattern in (_REQUIREMENT, _BARE, _TABLE) and _is_dependency(
                path, match
            )
            specifier = _as_specifier(pattern, match["it"])
            if specifier is not None and (run_time or pattern != _BARE):
                yield Declaration(
                    name, *line_of(match), "specifier", specifier, run_time
                )
            elif pattern in (_ARCHIVE, _GIT_TAG):
                yield Declaration(
                    name, *line_of(match), "reference", _without_suffix(match["it"])
                )


def _can_apply(line: str, pythons: str) -> bool:
    """False for a line whose marker asks only for Pythons that the project excludes."""
    clauses = re.findall(r"""python_version *([<>=!]=?) *\\?["'](\d+\.\d+)""", line)
    with suppress(InvalidSpecifier):
        if (
            clauses
            and " or " not in line
            and len(re.findall(_NAME, line, re.IGNORECASE)) == 1
        ):
            marker, allowed = (
                SpecifierSet(",".join(map("".join, clauses))),
                SpecifierSet(pythons),
            )
            minors = (f"3.{minor}" for minor in range(40))
            return any(
                it in marker and (it in allowed or f"{it}.99" in allowed)
                for it in minors
            )
    return True


def _without_suffix(name: str) -> str:
    return name.removesuffix(".tar.gz").removesuffix(".zip")


def _as_specifier(pattern: str, text: str) -> str | None:
    if pattern == _CONDA:
        text = f"=={text.rstrip('.*')}.*"
    elif (
        pattern == _TABLE and text[0] in "^~" and text[1:2] != "="
    ):  # Poetry's own operators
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
    for path, text in files(settings, _REQUIRING):
        yield from ((path, line_of(match)[0]) for match in search(_OURS, text))


class Wanted(NamedTuple):
    """What a pin asks for."""

    version: str  # with the local part, if only our build will do
    accept: str | None


def rewritten(settings: Settings, old: Wanted, new: Wanted, planned: Files) -> Files:
    """The files that stated the old pin's requirement, changed to state the new one's."""
    changed: Files = {}
    for path, _ in files(settings) if old != new else ():
        # Latin-1 maps bytes to characters one to one, so all other bytes stay as they are.
        text = before = (planned.get(path) or path.read_bytes()).decode("latin-1")
        matches = [*search(_REQUIREMENT, text), *search(_TABLE, text)]
        if path.is_symlink() or "--hash=" in text:
            continue
        for match in sorted(matches, key=re.Match.start, reverse=True):
            if specifier := _successor(match, old, new, _is_dependency(path, match)):
                text = text[: match.start("it")] + specifier + text[match.end("it") :]
                if "+" in new.version and "+" not in specifier:
                    report.note(f"{path}:{line_of(match)[0]} {unpatched(new.version)}")
        if text != before:
            changed[path] = text.encode("latin-1")
    return changed


def _is_dependency(path: Path, match: re.Match[str]) -> bool:
    return runtime_requirements.holds(path, match.string, *match.span("it"))


def unpatched(version: str) -> str:
    return (
        f"installs the published wheel, since no index has {version}. For the patched one, run "
        f"`{COMMAND} wheel DIR`, and give DIR to the installer there as --find-links."
    )


def _successor(
    match: re.Match[str], old: Wanted, new: Wanted, run_time: bool
) -> str | None:
    """A range or a local version goes only where the framework's users get it."""
    text = match["it"]
    if (given := _as_specifier(match.re.pattern, text)) is None:
        return None
    asked, public = SpecifierSet(given), versions.public(new.version)
    if old.accept and asked == SpecifierSet(old.accept):
        changes = run_time and new.accept != old.accept
        return (new.accept or f"=={new.version}") if changes else None
    if asked not in (
        SpecifierSet(f"=={it}") for it in (old.version, versions.public(old.version))
    ):
        return None
    if run_time and new.accept and not old.accept:
        return new.accept
    local = "+" in given or (run_time and "+" not in old.version)
    return re.sub(r"v?\d.*", new.version if local else public, text)


def names_frontend(line: str) -> bool:
    """Whether a requirement is for the frontend."""
    return bool(re.match(rf"\s*{_NAME}", line, re.IGNORECASE))
