"""The ways in which an entry can ask for a version of the frontend."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from packaging.markers import Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from cudnn_vendor._records import DISTRIBUTION

from .._system import versions

FRONTEND_NAME = r"(?<![\w/.-])nvidia[-_.]cudnn[-_.]frontend(?![\w-])"

_CONDA = re.compile(
    rf"""
    (?: [\w-]+ :: )?                    # A channel may come first.
    {FRONTEND_NAME} [= ] (?P<series> \d[\d.]* ) \*?
    (?: [= ] \S+ )?                     # A build may come last.
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WHEEL = re.compile(r"nvidia_cudnn_frontend-(?P<version>\d[\w.+]*)-[\w.*-]+\.whl")
_SOURCE = re.compile(
    r"""
    [/:] (?:nvidia-)? cudnn[-_]frontend (?:\.git)?   # the repository's name,
    (?: /? $                                         # alone,
      | (?: @                                        # in pip's form of a git URL,
          | /archive/ (?:refs/\w+/)? | /tarball/     # or in one of GitHub's downloads
        )
        (?P<reference> [^#?]+ )
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LITERAL_REFERENCE = re.compile(r"[\w./-]+")

_CLAUSE = r"(?:===?|[<>]=?|[!~]=)[ \t]*v?\d[\w.*+!-]*"
# These match from the end of the frontend's name. `value` is what is asked for.
_SPECIFIER_AFTER_NAME = re.compile(
    rf"""
    (?: [ \t]* \[ [^\]\n]* \] )?        # extras
    [ \t(]*
    (?P<value> {_CLAUSE} (?: [ \t]* , [ \t]* {_CLAUSE} )* )
    """,
    re.VERBOSE,
)
_VALUE_AFTER_KEY = re.compile(
    r"""
    ["']?
    (?: [ \t]* =                                        # name = "1.23"
      | [ \t]* = [ \t]* \{ [^}\n]*? version [ \t]* =    # name = { version = "1.23" }
      | \.version [ \t]* =                              # name.version = "1.23"
      | \] [^\[]*? \n version [ \t]* =                  # [name], and a key below it
    )
    [ \t]* ["'] (?P<value> [^"'\n]+ ) ["']
    """,
    re.VERBOSE,
)


class Asked(NamedTuple):
    """What an entry asks for. A repository may be named with no version at all."""

    specifier: str | None = None
    # This is a branch or a commit. A release's tag is given as a specifier.
    reference: str | None = None
    marker: Marker | None = None
    # This says whether it is the frontend's source, and not a wheel.
    is_source: bool = False


def parse(text: str) -> Requirement | None:
    """Return a text as a standard requirement, if it is one."""
    try:
        return Requirement(text)
    except InvalidRequirement:
        return None


def read(text: str) -> Asked | None:
    """Return what an entry asks of the frontend, or None if it names another."""
    if conda := _CONDA.fullmatch(text):
        return Asked(f"=={conda['series'].rstrip('.')}.*")
    requirement = parse(text)
    if requirement is None or canonicalize_name(requirement.name) != DISTRIBUTION:
        return _read_url(text)
    if not requirement.url:
        return Asked(str(requirement.specifier), marker=requirement.marker)
    asked = _read_url(requirement.url)
    return asked._replace(marker=requirement.marker) if asked else None


def names_frontend(requirement: str) -> bool:
    """Return whether a requirement is for the frontend."""
    return bool(re.match(rf"\s*{FRONTEND_NAME}", requirement, re.IGNORECASE))


def span_of_value(text: str, end_of_name: int) -> slice | None:
    """Return where a file spells what it asks for, after the frontend's name."""
    for pattern in (_SPECIFIER_AFTER_NAME, _VALUE_AFTER_KEY):
        if found := pattern.match(text, end_of_name):
            return slice(*found.span("value"))
    return None


def _read_url(url: str) -> Asked | None:
    # In a wheel's URL, the plus of a local version is escaped.
    wheel = _WHEEL.search(unquote(url))
    if wheel and versions.is_valid(wheel["version"]):
        return Asked(f"=={wheel['version']}")
    source = _SOURCE.search(url)
    if not source:
        return None
    reference = source["reference"] or ""
    reference = reference.removesuffix(".tar.gz").removesuffix(".zip")
    if not _LITERAL_REFERENCE.fullmatch(reference):
        # It is missing, or comes from a variable.
        return Asked(is_source=True)
    if "." in reference and versions.is_valid(reference):
        return Asked(f"=={reference}", is_source=True)
    return Asked(reference=reference, is_source=True)
