"""The shared cache: a folder, and S3 and HTTP servers on loopback."""

import hashlib
import http.server
import importlib.util
import json
import shutil
import socket
import threading
import time
from contextlib import suppress

import pytest

import downloads
from cudnn_vendor_build._wheels import remote_cache
from projects import pack, replace, serving, unzip


@pytest.fixture
def fsspec():
    downloads.need(importlib.util.find_spec("fsspec"), "fsspec")


@pytest.fixture
def s3(fsspec):
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    url = "http://{}:{}".format(*server.get_host_and_port())
    keys = {"aws_access_key_id": "key", "aws_secret_access_key": "secret"}
    boto3.client("s3", endpoint_url=url, region_name="us-east-1", **keys).create_bucket(
        Bucket="team"
    )
    yield {
        "AWS_ENDPOINT_URL": url,
        "FSSPEC_S3_ENDPOINT_URL": url,
        "AWS_EC2_METADATA_DISABLED": "true",
        **{name.upper(): value for name, value in keys.items()},
    }
    server.stop()


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


@pytest.fixture
def pushed(warm):
    """A project whose build is in a shared folder, and no longer in its own cache."""
    warm.variables["CUDNN_VENDOR_REMOTE_CACHE"] = warm.base / "shared"
    warm.built = warm.wheel("--push").read_bytes()
    shutil.rmtree(warm.cache / "v1/wheels")
    return warm


def test_a_folder_is_read_only_unless_pushing(warm):
    (warm.base / "shared").mkdir()
    warm.wheel("--remote-cache", warm.base / "shared")
    assert list((warm.base / "shared").iterdir()) == []


def test_a_push_that_does_nothing_says_so(by_version):
    assert "no `remote-cache` is set" in by_version.tool("wheel", "--push").stderr
    assert (
        "nothing is pushed"
        in by_version.tool("wheel", "--push", "--remote-cache", "r").stderr
    )


def test_a_folder_serves_the_same_wheel_and_python_edits_too(pushed):
    assert pushed.wheel("--offline").read_bytes() == pushed.built
    shutil.rmtree(pushed.cache)
    replace(pushed.checkout / "python/cudnn/greeting.py", "hello", "edited")
    pushed.tool("install")
    assert (pushed.facts()["greeting"], pushed.compiles()) == ("edited", [])


def test_s3_round_trip(warm, s3):
    warm.variables.update(s3, CUDNN_VENDOR_REMOTE_CACHE="s3://team/frontend")
    done = warm.tool("wheel", "--push")
    assert "Uploading" in done.stderr and "warning" not in done.stderr
    shutil.rmtree(warm.cache)
    assert "Downloading from the remote cache" in warm.tool("install").stderr
    assert (warm.facts()["answer"], warm.compiles()) == (42, [])


def test_http_is_read_and_its_credentials_appear_nowhere(fsspec, pushed):
    with serving(pushed.base) as server:
        url = f"http://me:s3cret@{server}/shared?token=s3cret"
        done = pushed.tool("install", "-v", "--json", "--remote-cache", url)
    assert pushed.compiles() == []
    assert "s3cret" not in done.output + json.dumps(pushed.provenance())


def test_the_users_fsspec_settings_are_kept(fsspec, pushed):
    settings = json.dumps({"client_kwargs": {"headers": {"X-Team": "ours"}}})
    with serving(pushed.base, lambda headers: headers["X-Team"]) as server:
        pushed.wheel("--remote-cache", f"http://{server}/shared", FSSPEC_HTTP=settings)
    assert pushed.compiles() == []


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_an_outage_costs_a_warning_and_a_local_build(fsspec, cold, closed_port, scheme):
    server = f"http://me:s3cret@127.0.0.1:{closed_port}"
    aws = {
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "key",
        "AWS_ENDPOINT_URL": server,
    }
    url = server if scheme == "http" else "s3://team/frontend"
    done = cold.tool(
        "wheel",
        "-v",
        "--push",
        "--remote-cache",
        url,
        FSSPEC_S3_ENDPOINT_URL=server,
        **aws,
    )
    assert (
        "could not be read" in done.stderr and "could not be written to" in done.stderr
    )
    assert len(cold.compiles()) == 1
    logs = "".join(path.read_text() for path in cold.cache.glob("v1/logs/*"))
    assert "s3cret" not in done.output + logs


def test_an_indexs_credentials_appear_nowhere(by_version, closed_port):
    index = f"http://me:p@ss-s3cret@127.0.0.1:{closed_port}/simple"
    pip = {
        "PIP_NO_INDEX": None,
        "PIP_FIND_LINKS": None,
        "PIP_INDEX_URL": index,
        "PIP_RETRIES": 0,
    }
    done = by_version.tool("install", "-v", "--json", code=4, **pip)
    assert f"127.0.0.1:{closed_port}" in done.output and "s3cret" not in done.output


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (None, "does not have the hash"),
        ({"glibc": "2.999"}, "needs glibc 2.999"),
        ({"key": "of another ABI"}, "another Python"),
    ],
)
def test_a_wrong_entry_is_never_taken_and_a_push_replaces_it(pushed, change, reason):
    index, wheel = (
        next(pushed.base.glob(f"shared/v1/*.{end}")) for end in ("json", "whl")
    )
    if change is None:
        wheel.write_bytes(wheel.read_bytes() + b"x")
    else:
        files = unzip(wheel)
        provenance = json.loads(files["cudnn/cudnn-vendor.json"])
        provenance["module"].update(change)
        files["cudnn/cudnn-vendor.json"] = json.dumps(provenance).encode()
        data = pack(files, pushed.base).read_bytes()
        digest = hashlib.sha256(data).hexdigest()
        wheel.with_stem(digest).write_bytes(data)
        replace(index, wheel.stem, digest)
    assert reason in pushed.tool("wheel", "--push").stderr
    shutil.rmtree(pushed.cache / "v1/wheels")
    assert pushed.wheel().read_bytes() == pushed.built
    assert len(pushed.compiles()) == 1


@pytest.mark.parametrize(
    ("pause", "reason"), [(0.05, "too slowly"), (0, "larger than the limit")]
)
def test_a_server_that_never_finishes_is_given_up(
    fsspec, tmp_path, monkeypatch, caplog, pause, reason
):
    class Endless(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while True:
                    self.wfile.write(b" " * (1 if pause else 1 << 16))
                    time.sleep(pause)

    monkeypatch.setattr(remote_cache, "_TIMEOUT_SECONDS", 1 if pause else 60)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Endless) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert (
            remote_cache.Remote(f"http://127.0.0.1:{server.server_port}").fetch(
                ["module"], tmp_path
            )
            is None
        )
        server.shutdown()
    assert reason in caplog.text
