"""A web host at its plainest: a folder under a sub-path, with no types for .mjs and .wasm. It can be told to fail."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

PREFIX = "/~teacher/week 3/"
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class Host(ThreadingHTTPServer):
    """`faults` gives a file's name "missing", "page" (as a login page would), "cut" (in half) or "held" (half way)."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.faults, self.asked, self.release = folder, {}, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}{PREFIX.replace(' ', '%20')}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = unquote(urlsplit(self.path).path).removeprefix(PREFIX) or "index.html"
        self.server.asked.append(name)
        path, fault = self.server.folder / name.lstrip("/"), self.server.faults.get(Path(name).name)
        if fault == "missing" or not path.is_file():
            return self.send_error(404)
        content, kind = path.read_bytes(), TYPES.get(path.suffix, "application/octet-stream")
        half = len(content) // 2
        content, kind = {"page": (b"<h1>Log in</h1>", "text/html"), "cut": (content[:half], kind)}.get(
            fault, (content, kind)
        )
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content[:half])
            if fault == "held":
                self.server.release.wait()
            self.wfile.write(content[half:])
        return None

    def log_message(self, *args):
        pass


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
