"""Find the project, and read and check its settings.

A flag wins over CUDNN_VENDOR_<NAME>, which wins over [tool.cudnn-vendor].
"""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cudnn_vendor._checkouts import DEFAULT_CHECKOUT
from cudnn_vendor._folders import folders_above
from cudnn_vendor._records import LOCK
from cudnn_vendor._settings import (
    absolute_path,
    checkout_folder,
    path_list,
    pins_frontend,
    settings_table,
    variable_for,
)

from ._system import report, versions
from ._system.errors import SettingsError, failing_as, suggest

UPSTREAM = "https://github.com/NVIDIA/cudnn-frontend"
# The folder that steers a command under `run` has a name that starts with this.
RUN_PREFIX = "cudnn-vendor-run-"
SHIM = "_cudnn_vendor.py"

Profile = Literal["fast", "upstream"]
Delivery = Literal["depend", "install", "none"]

_VARIABLE_PREFIX = "CUDNN_VENDOR_"
_UNITS = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_SIZE = r"""(?x)
    (?P<number> \d{1,15} (\.\d+)? ) [ ]*
    (?P<unit> [kmgt]? ) (i?b)?  # g, gb and gib are all the same
"""


class Settings(NamedTuple):
    """A project's folder and its settings. Every path is absolute, but for patches."""

    root: Path
    source: Path | None = None
    version: str | None = None
    revision: str | None = None
    repository: str = UPSTREAM
    patches: tuple[str, ...] = ()
    accept: str | None = None
    record_in: tuple[Path, ...] = ()
    cudnn_headers: str | None = None
    cuda_headers: Literal["12", "13"] | None = None
    profile: Profile = "fast"
    delivery: Delivery = "depend"
    runtime_copy: Path | None = None
    shim: Path | None = None  # the file
    compile_against: Literal["pin", "installed"] = "pin"
    cache_dir: Path | None = None
    cache_limit: int = 5 * _UNITS["g"]
    remote_cache: str | None = None
    push: bool = False
    jobs: int | None = None
    prebuilt: bool = False
    offline: bool = False
    allow_unpinned: bool = False
    build_isolation: bool | None = None
    # This is no setting. It says that `init --uv` is making this a uv project.
    on_uv: bool = False

    @property
    def is_pinned(self) -> bool:
        """Whether the project pins a frontend."""
        return bool(self.source or self.version or self.revision)


def load(
    root: str | os.PathLike[str] | None, overrides: Mapping[str, object]
) -> Settings:
    """Find the project, and read and check its settings."""
    with failing_as(SettingsError):
        folder = find_root(root)
        values = _from_pyproject(folder) | _from_variables() | _from_options(overrides)
        values["source"] = checkout_folder(folder, values.get("source"))
    _refuse_contradictions(values)
    values |= _absolute_paths(folder, values)

    fields = {key.replace("-", "_"): value for key, value in values.items()}
    settings = Settings(Path(folder), **fields)
    if not settings.is_pinned and Path(folder, LOCK).exists():
        # The checkout's folder was empty, and archives drop empty folders.
        return settings._replace(source=Path(folder, DEFAULT_CHECKOUT))
    return settings


@failing_as(SettingsError)
def find_root(given: str | os.PathLike[str] | None) -> str:
    """Return the project's folder: the one that is named, or else the nearest."""
    named = given or _root_in_environment()
    if not named:
        return _nearest_project()
    if not os.path.isdir(named):
        raise SettingsError(
            f"{named} is not a folder", "Give the project's folder as --root."
        )
    return os.path.realpath(named)


def _root_in_environment() -> str | None:
    folder = os.environ.get("CUDNN_VENDOR_ROOT", "")
    if RUN_PREFIX in os.path.basename(folder):
        # `run` has set it, for shims alone.
        return None
    return folder


def _nearest_project() -> str:
    folders = [str(folder) for folder in folders_above(Path.cwd())]
    # A project that pins the frontend wins over a nearer sub-project that does not.
    for folder in folders:
        if pins_frontend(folder):
            return folder
    for folder in folders:
        for name in ("pyproject.toml", "setup.py"):
            if os.path.exists(f"{folder}/{name}"):
                return folder
    return os.getcwd()


def _from_pyproject(root: str) -> dict[str, Any]:
    return {
        key: _parse(key, value, where=f"`{key}` in {root}/pyproject.toml")
        for key, value in settings_table(root).items()
    }


def _from_variables() -> dict[str, Any]:
    _warn_of_unknown_variables()
    values = {}
    for key in PARSERS:
        variable = variable_for(key)
        if text := os.environ.get(variable):
            values[key] = _parse(key, text, where=variable)
    return values


def _warn_of_unknown_variables() -> None:
    keys = [*PARSERS, "root", "mismatch"]
    known = {variable_for(key) for key in keys}
    for variable in os.environ:
        if variable.startswith(_VARIABLE_PREFIX) and variable not in known:
            suggestion = suggest(variable.removeprefix(_VARIABLE_PREFIX), keys)
            report.warn(f"{variable} is not a setting. {suggestion}")


def _from_options(options: Mapping[str, object]) -> dict[str, Any]:
    values = {}
    for name, value in options.items():
        if value is not None:
            key = name.replace("_", "-")
            values[key] = _parse(key, value, where=f"the option `{key}`")
    return values


def _parse(key: str, value: object, where: str) -> object:
    if key not in PARSERS:
        raise SettingsError(f"{where} is not a setting", suggest(key, PARSERS))
    try:
        return PARSERS[key](value)
    except ValueError as error:
        remedy = _as_sentence(str(error))
        raise SettingsError(f"{where} cannot be {value!r:.200}", remedy) from None


def _as_sentence(hint: str) -> str:
    sentence = hint[0].upper() + hint[1:]
    return sentence if sentence.endswith("?") else f"{sentence}."


def _refuse_contradictions(values: Mapping[str, Any]) -> None:
    pins = []
    if values["source"]:
        pins.append(f"the checkout {values['source']}")
    pins += [f"`{key}`" for key in ("version", "revision") if key in values]
    if len(pins) > 1:
        raise SettingsError(
            f"both {' and '.join(pins)} pin the frontend", "Keep one of them."
        )


def _absolute_paths(root: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that name files or folders, with their paths absolute."""
    paths: dict[str, Any] = {}
    if packages := values.get("record-in"):
        paths["record-in"] = tuple(package_folder(root, name) for name in packages)
    if shim := values.get("shim"):
        paths["shim"] = package_folder(root, shim.removesuffix(SHIM), "shim") / SHIM
    for key in ("source", "cache-dir", "runtime-copy"):
        if values.get(key):
            paths[key] = Path(absolute_path(root, values[key]))

    repository = values.get("repository")
    # git takes a URL, or host:path, for a remote repository.
    if repository and not re.match(r"[^/]+:", repository):
        paths["repository"] = str(absolute_path(root, repository))
    remote_cache = values.get("remote-cache")
    if remote_cache and "://" not in remote_cache:
        paths["remote-cache"] = str(absolute_path(root, remote_cache))
    return paths


def package_folder(root: str | Path, name: str, setting: str = "record-in") -> Path:
    """Return a package's folder, made absolute. It must be inside the project."""
    folder = Path(os.path.realpath(absolute_path(str(root), name)))
    if Path(root) not in folder.parents:
        raise SettingsError(
            f"the `{setting}` folder {folder} is not inside the project {root}",
            "Name the folder that holds your framework's __init__.py.",
        )
    return folder


# Each function below reads one kind of value. For a bad one it raises ValueError,
# with a hint for the user.


def version(value: object) -> str:
    """Read a release's version, and give it all three of its numbers."""
    if not isinstance(value, str) or not versions.is_valid(value):
        raise ValueError('expected one exact version in quotes, such as "1.23.0"')
    text = versions.public(value)
    if re.fullmatch(r"\d+\.\d+", text):
        return f"{text}.0"
    return text


def revision(value: object) -> str:
    """Read a tag or a commit, which git cannot mistake for an option."""
    expected = 'a tag or a whole commit in quotes, such as "v1.23.0"'
    return _matching(value, r"\w[\w./+-]*", expected)


def _quoted_revision(value: object) -> str:
    """Read a revision that TOML has not taken for a number."""
    return revision(_text(value))


def _repository(value: object) -> str:
    """Read a URL or a path, which git cannot mistake for an option."""
    return _matching(_text(value), r"[^-\0][^\0]*", "a URL or a path")


def specifier(value: object) -> str:
    """Read a range of versions, and drop its spaces."""
    if isinstance(value, str):
        text = re.sub(r"\s", "", value).strip(",")
        if _is_specifier(text):
            return text
    raise ValueError('expected a specifier in quotes, such as ">=1.29,!=1.31.0"')


def _is_specifier(text: str) -> bool:
    # `packaging` alone would take an empty one, and any text after `===`.
    if not re.fullmatch(r"[<>=!~][\w.*+!<>=~,-]+", text):
        return False
    try:
        versions.satisfies("0", text)
    except ValueError:
        return False
    return True


def _cudnn_version(value: object) -> str:
    expected = 'a cuDNN version in quotes, such as "9.19"'
    text = _matching(value, r"\d+(\.\d+){1,3}", expected)
    # Its wheels have four numbers, but its headers have three.
    numbers = versions.public(text).split(".")
    return ".".join(numbers[:3])


def _cuda_major(value: object) -> str:
    return _matching(value, "12|13", 'a major version: "12" or "13"')


def _jobs(value: object) -> int:
    return int(_matching(value, "0*[1-9][0-9]{0,3}", "a whole number from 1 to 9999"))


def _switch(value: object) -> bool:
    word = _matching(value, "1|true|yes|on|0|false|no|off", "true or false")
    return word.lower() in ("1", "true", "yes", "on")


def _size(value: object) -> int:
    match = re.fullmatch(_SIZE, str(value).strip().lower())
    if not match:
        raise ValueError('expected a size, such as "5GB" or "500MB"')
    return int(float(match["number"]) * _UNITS[match["unit"]])


def _paths(value: object) -> tuple[str, ...]:
    if isinstance(value, (list, tuple)):
        value = [_text(item) for item in value]
    return tuple(path_list(value))


def _text(value: object) -> str:
    if isinstance(value, (str, os.PathLike)):
        text = str(os.fspath(value))
        if text and "\0" not in text:
            return text
    raise ValueError("expected text in quotes")


def _matching(value: object, pattern: str, expected: str) -> str:
    """Return a value as text, which must match a pattern."""
    if isinstance(value, (str, int, os.PathLike)):
        text = str(value).strip()
        if re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE):
            return text
    raise ValueError(f"expected {expected}")


def _one_of(*choices: str) -> Callable[[object], str]:
    """Return a function that reads one of some words."""

    def parse(value: object) -> str:
        if value not in choices:
            raise ValueError(suggest(str(value), choices).rstrip("."))
        return str(value)

    return parse


PARSERS: dict[str, Callable[[object], object]] = {
    "source": _text,
    "version": version,
    "revision": _quoted_revision,
    "repository": _repository,
    "patches": _paths,
    "accept": specifier,
    "record-in": _paths,
    "cudnn-headers": _cudnn_version,
    "cuda-headers": _cuda_major,
    "profile": _one_of("fast", "upstream"),
    "delivery": _one_of("depend", "install", "none"),
    "runtime-copy": _text,
    "shim": _text,
    "compile-against": _one_of("pin", "installed"),
    "cache-dir": _text,
    "cache-limit": _size,
    "remote-cache": _text,
    "push": _switch,
    "jobs": _jobs,
    "prebuilt": _switch,
    "offline": _switch,
    "allow-unpinned": _switch,
    "build-isolation": _switch,
}
