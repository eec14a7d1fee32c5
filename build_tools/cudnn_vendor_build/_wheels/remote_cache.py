"""A cache shared by a fleet: a folder, or anything that fsspec reaches. Its failures only warn.

It holds one wheel for each compiled module. A wheel is named by its hash and uploaded before the
index file that points to it, so a reader never sees half an entry.
"""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from cudnn_vendor import _files
from cudnn_vendor._records import FORMAT

from .._formats import records
from .._formats.records import FileHash
from .._formats.wheel_reader import Wheel
from .._system import disk, report

_WHEEL_LIMIT = 1 << 30
_TIMEOUT_SECONDS = 20
_SLOWEST_BYTES_PER_SECOND = 100_000  # below this, compiling is quicker


class Remote:
    def __init__(self, location: str) -> None:
        self.location = location.removeprefix("file://")
        self.is_folder = "://" not in self.location

    def fetch(self, module: str, folder: Path) -> Wheel | None:
        """Download the wheel that holds a module, into an empty folder."""
        try:
            name = f"{module}.json"
            self._read(name, folder / name, _files.TEXT_LIMIT)
            index = records.parse(FileHash, (folder / name).read_bytes(), name)
            named = re.fullmatch(r"[\w.+-]+\.whl", index.name)
            if not named or not re.fullmatch("[0-9a-f]{64}", index.sha256):
                raise ValueError(f"{name} is malformed")
            with report.step("Downloading from the remote cache"):
                self._read(f"{index.sha256}.whl", folder / index.name, _WHEEL_LIMIT)
            if disk.sha256(folder / index.name) != index.sha256:
                raise ValueError(
                    f"{index.name} does not have the hash that {name} gives"
                )
            wheel = Wheel(folder / index.name)
            wheel.verify()
        except FileNotFoundError:
            if self.is_folder and not Path(self.location).is_dir():
                report.warn(f"the remote cache {self.location} does not exist")
            return None
        except Exception as error:  # each storage library has exceptions of its own
            self._warn("read", error)
            return None
        return wheel

    def push(self, module: str, wheel: Path, scratch: Path, *, replace: bool) -> None:
        """Upload a wheel. An entry that is there already stays, unless `replace`."""
        try:
            with suppress(FileNotFoundError):
                if not replace:
                    return self._read(
                        f"{module}.json", scratch / "index", _files.TEXT_LIMIT
                    )
            index = FileHash(name=wheel.name, sha256=disk.sha256(wheel))
            with report.step("Uploading to the remote cache"):
                self._write(f"{index.sha256}.whl", wheel.read_bytes())
                self._write(f"{module}.json", records.to_bytes(index))
        except Exception as error:
            self._warn("written to", error)

    def _warn(self, verb: str, error: Exception) -> None:
        reason = f"{type(error).__name__}: {error}"
        if isinstance(error, ImportError):
            reason += ". Install cudnn-vendor's `remote` extra, and s3fs or gcsfs for those stores"
        report.warn(f"the remote cache {self.location} could not be {verb}: {reason}")

    def _url(self, name: str) -> str:
        base, *query = (
            [self.location] if self.is_folder else self.location.split("?", 1)
        )
        return "?".join([f"{base.rstrip('/')}/v{FORMAT}/{name}", *query])

    def _locate(self, name: str, limit: int = _WHEEL_LIMIT) -> tuple[Any, str]:
        """fsspec's file system, and the path in it."""
        import fsspec

        protocol = self.location.partition("://")[0]
        options: dict[str, Any] = {}
        if protocol in ("s3", "s3a"):
            timeouts = dict.fromkeys(
                ("connect_timeout", "read_timeout"), _TIMEOUT_SECONDS
            )
            options = {"config_kwargs": {**timeouts, "retries": {"max_attempts": 1}}}
        elif protocol in ("http", "https"):
            from aiohttp import ClientTimeout

            timeout = ClientTimeout(
                _patience(limit),
                sock_connect=_TIMEOUT_SECONDS,
                sock_read=_TIMEOUT_SECONDS,
            )
            options = {"client_kwargs": {"timeout": timeout, "trust_env": True}}
        # Our arguments would replace whole tables of the user's fsspec settings.
        theirs = fsspec.config.conf.get(
            {"https": "http", "s3a": "s3"}.get(protocol, protocol), {}
        )
        theirs = {**theirs, **fsspec.config.conf.get(protocol, {})}
        options = {
            key: {**table, **theirs.get(key, {})} for key, table in options.items()
        }
        filesystem, path = fsspec.core.url_to_fs(self._url(name), **options)
        if hasattr(
            filesystem, "retries"
        ):  # s3fs and gcsfs retry by themselves, with back-off
            filesystem.retries = 1
        return filesystem, path

    def _read(self, name: str, target: Path, limit: int) -> None:
        """Copy a file, and give up on one that is too large or comes too slowly."""
        start = time.monotonic()

        def watch(size: object, received: int) -> None:
            if received > limit:
                raise ValueError(
                    f"{name} is larger than the limit of {limit >> 20} MiB"
                )
            if time.monotonic() - start > _patience(received):
                raise ValueError(f"{name} comes too slowly")

        if self.is_folder:
            watch(None, Path(self._url(name)).stat().st_size)
            disk.copy(Path(self._url(name)), target)
            return
        from fsspec.callbacks import Callback

        # Not `open`, which reports an HTTP outage as a missing file, nor unbounded `cat_file`.
        filesystem, path = self._locate(name, limit)
        filesystem.get_file(
            path, str(target), callback=Callback(hooks={"watch": watch})
        )

    def _write(self, name: str, data: bytes) -> None:
        if self.is_folder:
            disk.write(Path(self._url(name)), data)
        else:
            filesystem, path = self._locate(name)
            filesystem.pipe_file(path, data)


def _patience(size: int) -> float:
    """How many seconds a download of this size may take."""
    return _TIMEOUT_SECONDS + size / _SLOWEST_BYTES_PER_SECOND
