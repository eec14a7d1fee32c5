"""`diff --patch`: the change to some files, as a patch that `patch add` takes."""

import pytest

import indexes
from projects import Project, pack, unzip, write

OLD = {
    "cudnn/a.py": b"old\nend\n",
    "cudnn/same.py": b"same\n",
    "cudnn/crlf.py": b"# caf\xe9\r\nold\r\n",
    "cudnn/ops/api.py": b"URL = 'https://user:word@host/?old'\n",
    "cudnn/ops/gone.py": b"gone\n",
    "cudnn/ops/before.py": b"a\nfile\nthat\nmoves\n",
    "cudnn/data/table.bin": b"\0old",
    "cudnn/data/api.py": b"",
    "include/node/sdpa.h": b"int limit = 26;",
}
NEW = {
    "cudnn/a.py": b"new\nend\n",
    "cudnn/same.py": b"same\n",
    "cudnn/crlf.py": b"# caf\xe9\r\nnew\r\n",
    "cudnn/ops/api.py": b"URL = 'https://user:word@host/?new'\n",
    "cudnn/ops/empty.py": b"",
    "cudnn/ops/a name.py": b"added\n",
    "cudnn/ops/after.py": b"a\nfile\nthat\nmoves\n",
    "cudnn/data/table.bin": b"\0new",
    "cudnn/data/api.py": b"",
    "include/node/sdpa.h": b"int limit = 12;",
}


@pytest.fixture
def host(tmp_path):
    """A project that pins 1.23.0. Its index has small wheels of that and of 1.24.0."""
    links = tmp_path / "links"
    for version, files in (("1.23.0", OLD), ("1.24.0", NEW)):
        pack(unzip(indexes.frontend_wheel(links, version)) | files, links)
    host = Project(tmp_path)
    host.variables["PIP_FIND_LINKS"] = links
    host.configure(version="1.23.0")
    return host


def add_patch(host, *arguments):
    """Run `diff` into a file, as a shell's `>` does, and then `patch add`."""
    file = host.base / "fix.patch"
    patch = host.json("diff", *arguments)["patch"]
    file.write_bytes(patch.encode(errors="surrogateescape"))
    host.tool("patch", "add", file)


def test_the_patch_turns_the_old_files_into_the_new(host):
    paths = ("cudnn/ops", "a.py", "crlf.py")
    add_patch(host, "1.24.0", *(f"--patch={path}" for path in paths))
    folder = host.root / host.tool("patch", "edit", "next").stdout.strip()
    package = folder / "python/cudnn"
    got = {f"cudnn/ops/{it.name}": it.read_bytes() for it in package.glob("ops/*")}
    assert got == {name: NEW[name] for name in NEW if name.startswith("cudnn/ops/")}
    assert (package / "a.py").read_bytes() == NEW["cudnn/a.py"]
    assert (package / "crlf.py").read_bytes() == b"# caf\xe9\nnew\n"
    assert (folder / "include/node/sdpa.h").read_bytes() == OLD["include/node/sdpa.h"]


def test_a_path_may_be_spelled_as_a_log_spells_it(host):
    spellings = (
        "python/cudnn/ops/api.py",
        "./cudnn/ops/api.py",
        "/env/lib/python3.12/site-packages/cudnn/ops/api.py:12",
        "/src/cudnn-frontend/include/node/sdpa.h:526:9:",
        "node/sdpa.h",
    )
    arguments = ["diff", "1.23.0", "1.24.0", *(f"--patch={it}" for it in spellings)]
    result = host.json(*arguments)
    assert result["files"] == ["include/node/sdpa.h", "python/cudnn/ops/api.py"]
    assert host.tool(*arguments).stdout == result["patch"]


def test_a_path_that_gives_no_patch_is_a_clear_error(host):
    errors = {
        "cudnn/same.py": "python/cudnn/same.py is the same in 1.23.0 and 1.24.0",
        "cudnn/__init__.py": "apart from the version number",
        "cudnn/ops/apy.py": "Did you mean `python/cudnn/ops/api.py`?",
        "CMakeLists.txt": "name both sides by their tags",
        "api.py": "could be any of 2 paths",
        "cudnn/data": "cannot hold a binary file: python/cudnn/data/table.bin",
        "": "an empty path",
    }
    for path, error in errors.items():
        done = host.tool("diff", "1.24.0", f"--patch={path}", code=2)
        assert error in done.stderr and not done.stdout
    done = host.tool("diff", "1.24.0", "--patch=a.py", "--used-by=.", code=2)
    assert "cannot go with --used-by" in done.stderr


def test_a_file_that_holds_the_version_is_taken_without_it(host):
    files = {"cudnn/__init__.py": '__version__ = "1.25.0"\nfixed = True\n'}
    indexes.frontend_wheel(host.variables["PIP_FIND_LINKS"], "1.25.0", files=files)
    done = host.tool("diff", "1.25.0", "--patch", "cudnn/__init__.py")
    assert "leaves the frontend's version number as it is" in done.stderr
    assert done.stdout.endswith(' __version__ = "1.23.0"\n+fixed = True\n')


def test_a_headers_change_between_tags_keeps_the_pins_version(by_revision):
    by_revision.tool("pin", "--offline")
    done = by_revision.tool("diff", "v1.23.0", "v1.31.0", "--patch", ".")
    assert "+    return 43;" in done.stdout and "VERSION" not in done.stdout
    by_revision.tool("patch", "add", write(by_revision.base / "fix.patch", done.stdout))
    assert by_revision.json("version")["version"] == "1.23.0"
