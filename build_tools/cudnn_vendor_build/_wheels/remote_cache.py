"""A cache shared by a fleet: a folder, or anything that fsspec reaches.

It holds one wheel for each compiled module. A wheel is named by its hash, and is
uploaded before the index file that points to it, so a reader never sees half an entry.
Its failures only warn.

fsspec and aiohttp belong to the `remote` extra, so they are imported where needed.
"""

import re
import time
from pathlib import Path
from typing import Any

from cudnn_vendor import _files
from cudnn_vendor._records import FORMAT

from .._formats import records
from .._formats.records import FileHash
from .._formats.wheel_reader import Wheel
from .._system import disk, report

_MIB = 2**20
_WHEEL_LIMIT = 1024 * _MIB
_TIMEOUT_SECONDS = 20
# Below this speed, compiling is quicker.
_SLOWEST_BYTES_PER_SECOND = 100_000
# fsspec's settings for the second protocol hold for the first too.
_SHARES_SETTINGS_WITH = {"https": "http", "s3a": "s3"}


class Remote:
    """The remote cache at one location."""

    def __init__(self, location: str) -> None:
        self.location = location.removeprefix("file://")
        self.is_folder = "://" not in self.location
        self._storage: _FolderStorage | _UrlStorage
        if self.is_folder:
            self._storage = _FolderStorage(self.location)
        else:
            self._storage = _UrlStorage(self.location)

    def fetch(self, modules: list[str], folder: Path) -> Wheel | None:
        """Download into an empty folder the wheel of the first module that is there."""
        for module in modules:
            try:
                return self._download(f"{module}.json", folder)
            except FileNotFoundError:
                continue
            except Exception as error:  # Each storage library has its own exceptions.
                self._warn("read", error)
                return None
        if self.is_folder and not Path(self.location).is_dir():
            report.warn(f"the remote cache {self.location} does not exist")
        return None

    def push(self, module: str, wheel: Path, scratch: Path, *, replace: bool) -> None:
        """Upload a wheel. An entry that is there already stays, unless `replace`."""
        index_name = f"{module}.json"
        try:
            if replace or not self._has(index_name, scratch):
                self._upload(index_name, wheel)
        except Exception as error:
            self._warn("written to", error)

    def _download(self, index_name: str, folder: Path) -> Wheel:
        index = self._read_index(index_name, folder)
        path = folder / index.name
        with report.step("Downloading from the remote cache"):
            self._storage.read(f"{index.sha256}.whl", path, _WHEEL_LIMIT)
        if disk.sha256(path) != index.sha256:
            raise ValueError(
                f"{index.name} does not have the hash that {index_name} gives"
            )
        wheel = Wheel(path)
        wheel.verify()
        return wheel

    def _read_index(self, name: str, folder: Path) -> FileHash:
        self._storage.read(name, folder / name, _files.TEXT_LIMIT)
        index = records.parse(FileHash, (folder / name).read_bytes(), name)
        # Both fields become parts of paths.
        is_wheel_name = re.fullmatch(r"[\w.+-]+\.whl", index.name)
        is_hash = re.fullmatch("[0-9a-f]{64}", index.sha256)
        if not is_wheel_name or not is_hash:
            raise ValueError(f"{name} is malformed")
        return index

    def _has(self, index_name: str, scratch: Path) -> bool:
        try:
            self._storage.read(index_name, scratch / "index", _files.TEXT_LIMIT)
        except FileNotFoundError:
            return False
        return True

    def _upload(self, index_name: str, wheel: Path) -> None:
        index = FileHash(name=wheel.name, sha256=disk.sha256(wheel))
        with report.step("Uploading to the remote cache"):
            self._storage.write(f"{index.sha256}.whl", wheel.read_bytes())
            self._storage.write(index_name, records.to_bytes(index))

    def _warn(self, verb: str, error: Exception) -> None:
        reason = f"{type(error).__name__}: {error}"
        if isinstance(error, ImportError):
            reason += (
                ". Install cudnn-vendor's `remote` extra, "
                "and s3fs or gcsfs for those stores"
            )
        report.warn(f"the remote cache {self.location} could not be {verb}: {reason}")


class _FolderStorage:
    """The files of a remote cache that is a folder."""

    def __init__(self, location: str) -> None:
        self._folder = Path(f"{location.rstrip('/')}/v{FORMAT}")

    def read(self, name: str, target: Path, limit: int) -> None:
        """Copy a file, unless it is too large."""
        source = self._folder / name
        _check_size(name, source.stat().st_size, limit)
        disk.copy(source, target)

    def write(self, name: str, data: bytes) -> None:
        """Write a file, so that it appears whole."""
        disk.write(self._folder / name, data)


class _UrlStorage:
    """The files of a remote cache that fsspec reaches."""

    def __init__(self, location: str) -> None:
        self._location = location
        self._protocol = location.partition("://")[0]

    def read(self, name: str, target: Path, limit: int) -> None:
        """Download a file, and give up on one that is too large or comes too slowly."""
        start = time.monotonic()
        from fsspec.callbacks import Callback

        def watch(size: object, received: int) -> None:
            _check_size(name, received, limit)
            if time.monotonic() - start > _seconds_allowed(received):
                raise ValueError(f"{name} comes too slowly")

        filesystem, path = self._locate(name, limit)
        # `open` reports an HTTP outage as a missing file, and `cat_file` has no limit.
        callback = Callback(hooks={"watch": watch})
        filesystem.get_file(path, str(target), callback=callback)

    def write(self, name: str, data: bytes) -> None:
        """Upload a file."""
        filesystem, path = self._locate(name, _WHEEL_LIMIT)
        filesystem.pipe_file(path, data)

    def _locate(self, name: str, limit: int) -> tuple[Any, str]:
        """Return fsspec's file system, and the file's path in it."""
        import fsspec

        base, question_mark, query = self._location.partition("?")
        url = f"{base.rstrip('/')}/v{FORMAT}/{name}{question_mark}{query}"
        options = self._with_users_settings(self._timeouts(limit), fsspec.config.conf)
        filesystem, path = fsspec.core.url_to_fs(url, **options)
        # s3fs and gcsfs retry by themselves, with back-off.
        if hasattr(filesystem, "retries"):
            filesystem.retries = 1
        return filesystem, path

    def _timeouts(self, limit: int) -> dict[str, Any]:
        """Return the tables of options that keep the library from waiting for long."""
        if self._protocol in ("s3", "s3a"):
            config = {
                "connect_timeout": _TIMEOUT_SECONDS,
                "read_timeout": _TIMEOUT_SECONDS,
                "retries": {"max_attempts": 1},
            }
            return {"config_kwargs": config}
        if self._protocol in ("http", "https"):
            from aiohttp import ClientTimeout

            timeout = ClientTimeout(
                total=_seconds_allowed(limit),
                sock_connect=_TIMEOUT_SECONDS,
                sock_read=_TIMEOUT_SECONDS,
            )
            return {"client_kwargs": {"timeout": timeout, "trust_env": True}}
        return {}

    def _with_users_settings(
        self, ours: dict[str, Any], fsspec_settings: dict[str, Any]
    ) -> dict[str, Any]:
        """Merge the user's tables into ours, which would otherwise replace them."""
        related = _SHARES_SETTINGS_WITH.get(self._protocol, self._protocol)
        users = {
            **fsspec_settings.get(related, {}),
            **fsspec_settings.get(self._protocol, {}),
        }
        return {name: {**table, **users.get(name, {})} for name, table in ours.items()}


def _check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"{name} is larger than the limit of {limit // _MIB} MiB")


def _seconds_allowed(size: int) -> float:
    """Return how long a download of this many bytes may take."""
    return _TIMEOUT_SECONDS + size / _SLOWEST_BYTES_PER_SECOND
