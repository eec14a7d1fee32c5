"""A cache shared by a fleet: a folder, or anything that fsspec reaches. Its failures only warn.

It holds one wheel for each compiled module. A wheel is named by its hash and uploaded before the
index file that points to it, so a reader never sees half an entry.
"""

from __future__ import annotations

import hashlib
import re
from pathlib import Path
from typing import Any

from cudnn_vendor import _records

from .._system import disk, report
from . import wheelfile

_INDEX_SHAPE = {"name": str, "sha256": str}
_WHEEL_LIMIT = 1 << 30
_TIMEOUT_SECONDS = 20


class Remote:
    def __init__(self, location: str) -> None:
        self.location = location.removeprefix("file://")
        self.is_folder = "://" not in self.location

    def fetch(self, module: str, folder: Path) -> Path | None:
        try:
            index_name = f"{module}.json"
            data = self._read(index_name, _records.TEXT_LIMIT)
            index = _records.parse_record(data, index_name, _INDEX_SHAPE)
            named = re.fullmatch(r"[\w.+-]+\.whl", index["name"])
            if not named or not re.fullmatch("[0-9a-f]{64}", index["sha256"]):
                raise ValueError(f"{index_name} is malformed")
            with report.step("Downloading from the remote cache"):
                data = self._read(f"{index['sha256']}.whl", _WHEEL_LIMIT)
            if hashlib.sha256(data).hexdigest() != index["sha256"]:
                raise ValueError(f"{index['name']} does not have the hash that {index_name} gives")
            wheel = folder / str(index["name"])
            wheel.write_bytes(data)
            wheelfile.check_record(wheel)
        except FileNotFoundError:
            if self.is_folder and not Path(self.location).is_dir():
                report.warn(f"the remote cache {self.location} does not exist")
            return None
        except Exception as error:  # each storage library has exceptions of its own
            self._warn("read", error)
            return None
        return wheel

    def push(self, module: str, wheel: Path, *, replace: bool) -> None:
        try:
            if not replace and self._exists(f"{module}.json"):
                return
            index = {"name": wheel.name, "sha256": disk.sha256(wheel)}
            with report.step("Uploading to the remote cache"):
                self._write(f"{index['sha256']}.whl", wheel.read_bytes())
                self._write(f"{module}.json", disk.record_bytes(index))
        except Exception as error:
            self._warn("written to", error)

    def _warn(self, verb: str, error: Exception) -> None:
        reason = f"{type(error).__name__}: {error}"
        if isinstance(error, ImportError):
            reason += ". Install cudnn-vendor's `remote` extra, and s3fs or gcsfs for those stores"
        report.warn(f"the remote cache {self.location} could not be {verb}: {reason}")

    def _url(self, name: str) -> str:
        base, mark, query = (
            (self.location, "", "") if self.is_folder else self.location.partition("?")
        )
        return f"{base.rstrip('/')}/v{_records.FORMAT}/{name}{mark}{query}"

    def _locate(self, name: str) -> tuple[Any, str]:
        """fsspec's file system, and the path in it."""
        import fsspec

        protocol = self.location.partition("://")[0]
        options: dict[str, Any] = {}
        if protocol in ("s3", "s3a"):
            timeouts = dict.fromkeys(("connect_timeout", "read_timeout"), _TIMEOUT_SECONDS)
            options = {"config_kwargs": {**timeouts, "retries": {"max_attempts": 1}}}
        elif protocol in ("http", "https"):
            from aiohttp import ClientTimeout

            timeout = ClientTimeout(sock_connect=_TIMEOUT_SECONDS, sock_read=_TIMEOUT_SECONDS)
            options = {"client_kwargs": {"timeout": timeout, "trust_env": True}}
        # Our arguments would replace whole tables of the user's fsspec settings.
        theirs = fsspec.config.conf.get({"https": "http", "s3a": "s3"}.get(protocol, protocol), {})
        theirs = {**theirs, **fsspec.config.conf.get(protocol, {})}
        options = {key: {**table, **theirs.get(key, {})} for key, table in options.items()}
        filesystem, path = fsspec.core.url_to_fs(self._url(name), **options)
        if hasattr(filesystem, "retries"):  # s3fs and gcsfs retry by themselves, with back-off
            filesystem.retries = 1
        return filesystem, path

    def _exists(self, name: str) -> bool:
        try:
            self._read(name, _records.TEXT_LIMIT)
        except FileNotFoundError:
            return False
        return True

    def _read(self, name: str, limit: int) -> bytes:
        if self.is_folder:
            with open(self._url(name), "rb") as file:
                data = file.read(limit + 1)
        else:
            # Not `open`: over HTTP it reports an outage as a missing file.
            filesystem, path = self._locate(name)
            data = filesystem.cat_file(path, start=0, end=limit + 1)
        if len(data) > limit:
            raise ValueError(f"{name} is larger than the limit of {limit >> 20} MiB")
        return data

    def _write(self, name: str, data: bytes) -> None:
        if self.is_folder:
            disk.write(Path(self._url(name)), data)
        else:
            filesystem, path = self._locate(name)
            filesystem.pipe_file(path, data)
