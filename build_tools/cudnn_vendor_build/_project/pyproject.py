"""Read and edit a pyproject.toml, keeping its comments, layout and line ends."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from cudnn_vendor import _files
from cudnn_vendor._settings import parse_toml, path_list

from .._system.errors import SettingsError, failing_as
from .plans import Files

SETTINGS = ("tool", "cudnn-vendor")


class Pyproject:
    """The text of a pyproject.toml, which need not exist. Edits stay in memory."""

    def __init__(self, path: Path, template: str = "") -> None:
        self.path = path
        with failing_as(SettingsError):
            self._original = self._text = (
                _files.read_text(path) if path.exists() else template
            )
            self._data = parse_toml(self._text, str(path))

    def get(self, *keys: str) -> Any:
        """The value at a path of keys, or None."""
        value: Any = self._data
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def set(self, table: tuple[str, ...], values: Mapping[str, object]) -> None:
        for key, value in values.items():
            if self.get(*table, key) != value:
                self._set_one(table, key, value)

    def _set_one(self, table: tuple[str, ...], key: str, value: object) -> None:
        self._edit(table, key, value, lambda inner: inner.update({key: _item(value)}))

    def append(self, table: tuple[str, ...], key: str, item: object) -> None:
        """Add to an array, unless it has the item."""
        old = self.get(*table, key)
        if not isinstance(old, list) or not old:
            self.set(table, {key: [*path_list([] if old is None else old), item]})
        elif item not in old:
            self._edit(
                table, key, [*old, item], lambda inner: inner[key].append(_item(item))
            )

    def remove(self, table: tuple[str, ...], key: str, item: str) -> None:
        old = self.get(*table, key)
        kept = [each for each in path_list(old) if each != item]
        if isinstance(old, list):
            self._edit(table, key, kept, lambda inner: inner[key].remove(item))
        else:
            self.set(table, {key: kept})

    def unset(self, table: tuple[str, ...], key: str) -> None:
        if self.get(*table, key) is not None:
            self._edit(table, key, None, lambda inner: inner.pop(key))

    def _edit(
        self,
        table: tuple[str, ...],
        key: str,
        value: object,
        change: Callable[[Any], object],
    ) -> None:
        """Make a change, and keep it only if it gives that value and alters nothing else."""
        try:
            document = inner = tomlkit.parse(self._text)
            for name in table:
                inner = inner.get(name) if inner is not None else None  # type: ignore[assignment]
            # tomlkit would put the key of a table that has only sub-tables under one of those.
            implicit = "[tool.uv]" not in self._text and "[tool.uv." in self._text
            if inner is None or (implicit and table == ("tool", "uv")):
                body = tomlkit.dumps({key: _item(value)})
                text = f"{self._text.rstrip()}\n\n[{'.'.join(table)}]\n{body}".lstrip()
            else:
                change(inner)
                text = tomlkit.dumps(document)
            data = parse_toml(self._text, str(self.path))
            expected: Any = data
            for name in table:
                expected = expected.setdefault(name, {})
            expected.pop(key) if value is None else expected.update({key: value})
            if parse_toml(text, "the result") != data:
                raise ValueError("the edit would change other values")
        except Exception as error:  # tomlkit fails in many ways on unusual layouts
            raise SettingsError(
                f"{self.path} cannot be edited safely: {error}",
                f"Give [{'.'.join(table)}] a header of its own, or set `{key}` there to {value!r}.",
            ) from error
        self._text, self._data = text, data

    def changes(self) -> Files:
        """The file with its new bytes, if it was edited."""
        if self._text == self._original:
            return {}
        if self.path.exists() and _files.read_text(self.path) != self._original:
            raise SettingsError(
                f"{self.path} changed while it was in use", "Run the command again."
            )
        return {self.path: self.encode()}

    def encode(self) -> bytes:
        crlf = self.path.exists() and b"\r\n" in self.path.read_bytes()
        return self._text.replace("\n", "\r\n" if crlf else "\n").encode(
            "utf-8", "surrogateescape"
        )


def _item(value: object) -> Any:
    """Tables are written inline, and an array of them one to a line."""
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(item) for key, item in value.items()})
        return table
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array.multiline(True)
    return value
