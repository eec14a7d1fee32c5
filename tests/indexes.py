"""Package indexes on loopback, which log their requests."""

import hashlib
import http.server
import json
import platform
import ssl
import sys
import threading
from contextlib import contextmanager
from urllib.parse import unquote, urlsplit

from projects import pack, run

PYTHON = "cp{}{}".format(*sys.version_info)
PLATFORM = f"manylinux_2_28_{platform.machine()}"


def frontend_wheel(
    folder, version="1.23.0", tag=f"{PYTHON}-{PYTHON}-{PLATFORM}", files=()
):
    """A wheel with the frontend's name and layout, and no module."""
    info = f"nvidia_cudnn_frontend-{version}.dist-info"
    numbers = zip(("MAJOR", "MINOR", "PATCH"), version.split("."), strict=True)
    texts = {
        "cudnn/__init__.py": f'__version__ = "{version}"\n',
        "include/cudnn_frontend_version.h": "".join(
            f"#define CUDNN_FRONTEND_{part}_VERSION {number}\n"
            for part, number in numbers
        ),
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: nvidia-cudnn-frontend\nVersion: {version}\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
        **dict(files),
    }
    return pack({name: text.encode() for name, text in texts.items()}, folder)


def certificate(folder):
    """A certificate for 127.0.0.1, with its key, in one file."""
    path = folder / "certificate.pem"
    subject = ("-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1")
    key = ("-newkey", "rsa:2048", "-nodes", "-keyout", folder / "key.pem")
    run("openssl", "req", "-x509", *key, "-out", path, *subject)
    path.write_text(path.read_text() + (folder / "key.pem").read_text())
    return path


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        index = self.server
        index.asked.append(self.path)  # a proxy gets the whole URL
        if status := index.refuse(self.headers):
            return self.send_error(status)
        *_, kind, name = ["", *unquote(urlsplit(self.path).path).strip("/").split("/")]
        wheels = sorted(
            index.folder.glob(
                f"{name.replace('-', '_')}-*" if kind == "simple" else "*"
            )
        )
        rows = [
            {
                "filename": each.name,
                "url": f"/files/{each.name}",
                "hashes": {"sha256": hashlib.sha256(each.read_bytes()).hexdigest()},
                "upload-time": index.uploaded.get(
                    each.name.split("-")[1], "2020-01-01T00:00:00Z"
                ),
            }
            for each in wheels
        ]
        if kind == "files":
            body, media = (index.folder / name).read_bytes(), "application/zip"
        elif name == "flat":
            links = (f'<a href="{row["url"]}">{row["filename"]}</a>' for row in rows)
            body, media = "".join(links).encode(), "text/html"
        elif rows:
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": rows}
            body, media = (
                json.dumps(page).encode(),
                "application/vnd.pypi.simple.v1+json",
            )
        else:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Type", media)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


@contextmanager
def index_of(folder, certificate=None):
    """Serve a folder's wheels at `url`, and as one flat page at `flat`."""
    folder.mkdir(parents=True, exist_ok=True)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as index:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            index.socket = context.wrap_socket(index.socket, server_side=True)
        index.folder, index.asked, index.uploaded = folder, [], {}
        index.refuse = lambda headers: None
        index.host = f"127.0.0.1:{index.server_port}"
        top = f"http{'s' * bool(certificate)}://{index.host}"
        index.url, index.flat = f"{top}/simple", f"{top}/flat"
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield index
        finally:
            index.shutdown()
