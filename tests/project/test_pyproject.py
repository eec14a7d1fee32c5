"""Edits to a pyproject.toml change one value, or nothing at all."""

import json
import re

import pytest

from cudnn_vendor._settings import parse_toml, path_list
from cudnn_vendor_build import CudnnVendorError, _settings
from cudnn_vendor_build._commands import init
from cudnn_vendor_build._project.pyproject import SETTINGS, Pyproject
from projects import snapshot, write


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\n[tool.other]\nx = 1\n",
        "[tool.cudnn-vendor]\npatches = [\n  'a',  # why\n]\n\n[project]\n[tool.late]\n",
        "[tool]\ncudnn-vendor.patches = ['a']\n",
        "[tool]\ncudnn-vendor = { patches = 'a' }\n",
        "[tool.'cudnn-vendor']\n[tool.uv.sources]\nx = { path = 'x' }\n",
    ],
)
def test_layouts_that_people_write(tmp_path, text):
    file = Pyproject(write(tmp_path / "pyproject.toml", text))
    before = path_list(file.get(*SETTINGS, "patches") or [])
    file.append(SETTINGS, "patches", 'b"\\')
    file.set(SETTINGS, {"version": "1"})
    file.append(("tool", "uv"), "cache-keys", {"file": "x"})
    result = file.encode().decode()
    tools = parse_toml(result, "result")["tool"]
    assert tools["cudnn-vendor"] == {"patches": [*before, 'b"\\'], "version": "1"}
    assert tools["uv"]["cache-keys"] == [{"file": "x"}]
    assert all(comment in result for comment in re.findall("#.*", text))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("tool = { other = 1 }\n", {}, "cannot be edited safely"),
        ("[tool.cudnn-vendor]\naccept = '>=1.31'\n", {}, "excludes the pinned 1.30.0"),
        ("", {"record_in": [".."]}, "is not inside the project"),
        ("", {"record_in": ["absent"]}, "does not exist"),
        (
            "[project]\nname = 'a'\n[tool.uv.sources]\nnvidia_cudnn_frontend.path = '../mine'\n",
            {"uv": True},
            "another source",
        ),
        ("", {"uv": True}, r"no \[project\] table"),
    ],
)
def test_bad_input_is_exit_2_and_changes_no_file(
    tmp_path, monkeypatch, text, options, cause
):
    root = write(tmp_path / "host/pyproject.toml", text).parent
    monkeypatch.chdir(root)
    with pytest.raises(CudnnVendorError, match=cause) as caught:
        settings = _settings.load(
            root,
            {"version": "1.30.0", "offline": True, "cache_dir": tmp_path / "cache"},
        )
        init.run(settings, init.InitOptions(**options))
    assert caught.value.exit_code == 2 and snapshot(root) == {
        "pyproject.toml": text.encode()
    }


def test_a_version_with_two_numbers_is_the_same_release(tmp_path):
    write(tmp_path / "pyproject.toml", '[tool.cudnn-vendor]\nversion = "1.23"\n')
    init.run(
        _settings.load(tmp_path, {"offline": True, "cache_dir": tmp_path / "cache"}),
        init.InitOptions(),
    )
    assert (
        json.loads((tmp_path / "cudnn-frontend.lock").read_text())["version"]
        == "1.23.0"
    )
