"""Settings: a flag, then CUDNN_VENDOR_<NAME>, then [tool.cudnn-vendor], then the default."""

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
RUN_PREFIX = "cudnn-vendor-run-"  # of the folder that steers a command
SHIM = "_cudnn_vendor.py"
Profile = Literal["fast", "upstream"]
Delivery = Literal["depend", "install", "none"]


class Settings(NamedTuple):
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
    cache_limit: int = 5 << 30
    remote_cache: str | None = None
    push: bool = False
    jobs: int | None = None
    prebuilt: bool = False
    offline: bool = False
    allow_unpinned: bool = False
    build_isolation: bool | None = None
    on_uv: bool = False  # no setting: `init --uv` is making this a uv project

    @property
    def is_pinned(self) -> bool:
        return bool(self.source or self.version or self.revision)


def _text(value: object) -> str:
    if (
        not isinstance(value, (str, os.PathLike))
        or not os.fspath(value)
        or "\0" in str(value)
    ):
        raise ValueError("expected text in quotes")
    return str(os.fspath(value))


def version(value: object) -> str:
    """A release's version, with all three of its numbers."""
    if not isinstance(value, str) or not versions.is_valid(value):
        raise ValueError('expected one exact version in quotes, such as "1.23.0"')
    text = versions.public(value)
    return text + ".0" if re.fullmatch(r"\d+\.\d+", text) else text


def _form(pattern: str, hint: str) -> Callable[[object], str]:
    """A parser of text that must match a pattern."""

    def parse(value: object) -> str:
        text = str(value).strip() if isinstance(value, (str, int, os.PathLike)) else ""
        if not re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE):
            raise ValueError(f"expected {hint}")
        return text

    return parse


# Neither a revision nor a repository can be read as an option of git.
revision = _form(r"\w[\w./+-]*", 'a tag or a whole commit in quotes, such as "v1.23.0"')
_repository = _form(r"[^-\0][^\0]*", "a URL or a path")
_word = _form("1|true|yes|on|0|false|no|off", "true or false")
_number = _form("0*[1-9][0-9]{0,3}", "a whole number from 1 to 9999")


def specifier(value: object) -> str:
    text = re.sub(r"\s", "", value).strip(",") if isinstance(value, str) else ""
    try:
        if not re.fullmatch(r"[<>=!~][\w.*+!<>=~,-]+", text):
            raise ValueError
        versions.satisfies("0", text)
    except ValueError:
        raise ValueError(
            'expected a specifier in quotes, such as ">=1.29,!=1.31.0"'
        ) from None
    return text


def _cudnn_version(value: object) -> str:
    text = _form(r"\d+(\.\d+){1,3}", 'a cuDNN version in quotes, such as "9.19"')(value)
    return ".".join(
        versions.public(text).split(".")[:3]
    )  # its headers have three numbers


def _paths(value: object) -> tuple[str, ...]:
    if isinstance(value, (list, tuple)):
        value = [_text(item) for item in value]
    return tuple(path_list(value))


def _choice(*choices: str) -> Callable[[object], str]:
    def parse(value: object) -> str:
        if value not in choices:
            raise ValueError(suggest(str(value), choices).rstrip("."))
        return str(value)

    return parse


def _switch(value: object) -> bool:
    return _word(value).lower() in ("1", "true", "yes", "on")


def _size(value: object) -> int:
    match = re.fullmatch(
        r"(\d{1,15}(?:\.\d+)?) *([kmgt]?)(?:i?b)?", str(value).strip().lower()
    )
    if not match:
        raise ValueError('expected a size, such as "5GB" or "500MB"')
    return int(float(match[1]) * (1 << 10 * " kmgt".index(match[2] or " ")))


PARSERS: dict[str, Callable[[object], object]] = {
    "source": _text,
    "version": version,
    "revision": lambda value: revision(_text(value)),
    "repository": lambda value: _repository(_text(value)),
    "patches": _paths,
    "accept": specifier,
    "record-in": _paths,
    "cudnn-headers": _cudnn_version,
    "cuda-headers": _form("12|13", 'a major version: "12" or "13"'),
    "profile": _choice("fast", "upstream"),
    "delivery": _choice("depend", "install", "none"),
    "runtime-copy": _text,
    "shim": _text,
    "compile-against": _choice("pin", "installed"),
    "cache-dir": _text,
    "cache-limit": _size,
    "remote-cache": _text,
    "push": _switch,
    "jobs": lambda value: int(_number(value)),
    "prebuilt": _switch,
    "offline": _switch,
    "allow-unpinned": _switch,
    "build-isolation": _switch,
}


def load(
    root: str | os.PathLike[str] | None, overrides: Mapping[str, object]
) -> Settings:
    """Find the project, and read and check its settings."""
    with failing_as(SettingsError):
        folder = find_root(root)
        given = {
            key.replace("_", "-"): v for key, v in overrides.items() if v is not None
        }
        table = settings_table(folder)
        values = _parse(table, lambda key: f"`{key}` in {folder}/pyproject.toml")
        values |= _parse(_variables(), variable_for) | _parse(
            given, "the option `{}`".format
        )
        values["source"] = checkout_folder(folder, values.get("source"))
    pins = [f"the checkout {values['source']}"] * bool(values["source"])
    pins += [f"`{key}`" for key in ("version", "revision") if key in values]
    if len(pins) > 1:
        raise SettingsError(
            f"both {' and '.join(pins)} pin the frontend", "Keep one of them."
        )
    if values.get("accept") and values.get("patches"):
        raise accept_beside_patches()
    values["record-in"] = tuple(
        package_folder(folder, at) for at in values.get("record-in", ())
    )
    if "shim" in values:
        values["shim"] = (
            package_folder(folder, values["shim"].removesuffix(SHIM), "shim") / SHIM
        )
    if not re.match(
        r"[^/]+:", values.get("repository", UPSTREAM)
    ):  # neither a URL nor host:path
        values["repository"] = str(absolute_path(folder, values["repository"]))
    for key in ("source", "cache-dir", "runtime-copy"):
        if values.get(key):
            values[key] = Path(absolute_path(folder, values[key]))
    if "://" not in values.get("remote-cache", "://"):
        values["remote-cache"] = str(absolute_path(folder, values["remote-cache"]))
    if not pins and Path(folder, LOCK).exists():
        values["source"] = Path(folder, DEFAULT_CHECKOUT)  # archives drop empty folders
    return Settings(
        Path(folder), **{key.replace("-", "_"): v for key, v in values.items()}
    )


def accept_beside_patches() -> SettingsError:
    return SettingsError(
        "`accept` cannot go with `patches`: no other version has them",
        "To carry a patch, delete the `accept` line in pyproject.toml. Put it back afterwards.",
    )


def package_folder(root: str | Path, name: str, setting: str = "record-in") -> Path:
    """A package's folder, made absolute."""
    folder = Path(os.path.realpath(absolute_path(str(root), name)))
    if Path(root) not in folder.parents:
        raise SettingsError(
            f"the `{setting}` folder {folder} is not inside the project {root}",
            "Name the folder that holds your framework's __init__.py.",
        )
    return folder


def _parse(raw: Mapping[str, object], where: Callable[[str], str]) -> dict[str, Any]:
    values = {}
    for key, value in raw.items():
        if key not in PARSERS:
            raise SettingsError(f"{where(key)} is not a setting", suggest(key, PARSERS))
        try:
            values[key] = PARSERS[key](value)
        except ValueError as error:
            hint = str(error)
            hint = hint[0].upper() + hint[1:] + ("" if hint.endswith("?") else ".")
            raise SettingsError(
                f"{where(key)} cannot be {value!r:.200}", hint
            ) from None
    return values


def _variables() -> dict[str, str]:
    known = {variable_for(key): key for key in (*PARSERS, "root", "mismatch")}
    for name in os.environ:
        if name.startswith("CUDNN_VENDOR_") and name not in known:
            report.warn(
                f"{name} is not a setting. {suggest(name[13:], known.values())}"
            )
    return {
        key: value for key in PARSERS if (value := os.environ.get(variable_for(key)))
    }


@failing_as(SettingsError)
def find_root(given: str | os.PathLike[str] | None) -> str:
    named = os.environ.get("CUDNN_VENDOR_ROOT")  # under `run`, it is for shims alone
    if given := given or (
        None if RUN_PREFIX in os.path.basename(named or "") else named
    ):
        if not os.path.isdir(given):
            raise SettingsError(
                f"{given} is not a folder", "Give the project's folder as --root."
            )
        return os.path.realpath(given)
    # A project that pins the frontend wins over a nearer sub-project that does not.
    folders = list(map(str, folders_above(Path.cwd())))
    names = ("pyproject.toml", "setup.py")
    projects = (
        at for at in folders if any(os.path.exists(f"{at}/{name}") for name in names)
    )
    return next(filter(pins_frontend, folders), None) or next(projects, os.getcwd())
