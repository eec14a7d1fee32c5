"""Write, compare, restore and serve the files of a test."""

import http.server
import textwrap
import threading
from contextlib import contextmanager
from functools import partial

from programs import run

# A server notices that it should stop only this often.
POLL_SECONDS = 0.01


def write(path, text, mode=None):
    """Write dedented text, making the folders above it, and return the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    if mode:
        path.chmod(mode)
    return path


def replace(path, old, new):
    """Replace some text that a file must hold."""
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def snapshot(folder):
    """Return each file's bytes, and None for each folder."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
        if ".git" not in path.parts
    }


class SavedFolder:
    """A copy of a folder, from which that can be put back as it was."""

    def __init__(self, folder, tmp_path_factory):
        self.folder = folder
        self.copy = tmp_path_factory.mktemp("saved") / "scene"
        run("cp", "-a", folder, self.copy)

    def restore(self):
        """Undo every change to the folder."""
        run("find", self.folder, "-mindepth", "1", "-delete")
        run("cp", "-a", f"{self.copy}/.", self.folder)


@contextmanager
def serving(folder, admits=lambda headers: True, refusal=403):
    """Serve a folder over HTTP on loopback, and yield the server's host and port."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            if admits(self.headers):
                super().do_GET()
            else:
                self.send_error(refusal)

    handler = partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(
            target=server.serve_forever, args=(POLL_SECONDS,), daemon=True
        ).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
