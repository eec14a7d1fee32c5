"""Package indexes on loopback, which log their requests."""

import hashlib
import html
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
JSON_PAGE = "application/vnd.pypi.simple.v1+json"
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


def row_for(index, wheel):
    """Return what an index says about one wheel."""
    version = wheel.name.split("-")[1]
    data = wheel.read_bytes()
    return {
        "filename": wheel.name,
        "url": f"/files/{wheel.name}",
        "hashes": {name: hashlib.new(name, data).hexdigest() for name in index.hashes},
        "upload-time": index.uploaded.get(version, "2020-01-01T00:00:00Z"),
        "requires-python": index.requires_python.get(version),
        "yanked": version in index.yanked,
    }


def html_page(rows):
    """Return a project's page in the older of the two formats."""
    page = "<!DOCTYPE html>"
    for row in rows:
        fragment = "".join(f"#{name}={value}" for name, value in row["hashes"].items())
        page += f'<a href="{row["url"]}{fragment}"'
        if row["requires-python"]:
            page += f' data-requires-python="{html.escape(row["requires-python"])}"'
        if row["yanked"]:
            page += ' data-yanked=""'
        page += f">{row['filename']}</a>"
    return page.encode()


def flat_page(index):
    """Return one page that links to every file, with no hashes."""
    names = sorted(path.name for path in index.folder.iterdir())
    return "".join(f'<a href="/files/{name}">{name}</a>' for name in names).encode()


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        index = self.server
        # A proxy gets the whole URL.
        index.asked.append(self.path)
        if status := index.refuse(self.headers):
            return self.send_error(status)
        *_, kind, name = ["", *unquote(urlsplit(self.path).path).strip("/").split("/")]
        if kind == "files":
            return self.answer((index.folder / name).read_bytes(), "application/zip")
        if name == "flat":
            return self.answer(flat_page(index), "text/html")

        wheels = sorted(index.folder.glob(f"{name.replace('-', '_')}-*"))
        rows = [row_for(index, wheel) for wheel in wheels]
        if not rows:
            return self.send_error(404)
        # The oldest pip reads only HTML.
        if JSON_PAGE not in self.headers.get("Accept", ""):
            return self.answer(html_page(rows), "text/html")
        page = {"meta": {"api-version": "1.0"}, "name": name, "files": rows}
        return self.answer(json.dumps(page).encode(), JSON_PAGE)

    def answer(self, body, media):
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
        index.folder = folder
        index.asked = []
        index.hashes = ["sha256"]
        # These three go by version.
        index.uploaded = {}
        index.requires_python = {}
        index.yanked = set()
        index.refuse = lambda headers: None
        index.host = f"127.0.0.1:{index.server_port}"
        scheme = "https" if certificate else "http"
        index.url = f"{scheme}://{index.host}/simple"
        index.flat = f"{scheme}://{index.host}/flat"
        threading.Thread(target=index.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield index
        finally:
            index.shutdown()
